#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "weft/device.hpp"
#include "weft/dims.hpp"
#include "weft/dtype.hpp"

namespace weft {
namespace detail {

struct Internal;

/// Holds a `void*`, and remembers whether it pointed to const.
struct UntypedPointer {
  UntypedPointer(std::nullptr_t) {}
  UntypedPointer(void* pointer) : data(pointer) {}
  UntypedPointer(const void* pointer) : data(pointer), read_only(true) {}

  const void* data = nullptr;
  bool read_only = false;
};

template <class Range>
concept ElementRange = Element<std::remove_cvref_t<decltype(*std::declval<Range&>().data())>>;

}  // namespace detail

/// Strided elements in memory that someone else owns. Strides count elements and may be negative;
/// without them the view is dense and row-major. A const pointer gives a read-only view.
/// Negative axes and indices count from the end.
///
/// Elements of 4 bits are packed two in a byte, the earlier one in the low half. Only an array of
/// their C++ type, such as `weft::e2m1`, has a byte for each.
class View {
 public:
  /// These two view the elements at `data`, whose type gives the dtype.
  template <detail::Element T>
  View(T* data, const Dims& shape) : View(data, dtype_of<T>, shape) {
    is_packed_ = false;
  }
  template <detail::Element T>
  View(T* data, const Dims& shape, const Dims& strides) : View(data, dtype_of<T>, shape, strides) {
    is_packed_ = false;
  }
  /// Views the elements of a vector, an array or a span, along one axis. `reshape` gives it more.
  /// A temporary vector is not taken, since it would be gone before its view is used.
  template <detail::ElementRange Range>
  explicit View(Range& range) : View(range.data(), {range.size()}) {}
  template <detail::Element T, std::size_t Extent>
  explicit View(std::span<T, Extent> span) : View(span.data(), {span.size()}) {}
  /// These two view elements of `dtype` at a pointer of any type.
  View(detail::UntypedPointer data, DType dtype, const Dims& shape);
  View(detail::UntypedPointer data, DType dtype, const Dims& shape, const Dims& strides);

  /// Returns a dense view with no memory, for making plans. `alignment` is in bytes.
  static View placeholder(DType dtype, const Dims& shape, int alignment = 256);

  /// Returns the address of the first element, or null for a view with no memory.
  template <class T = void>
  T* data() const {
    return reinterpret_cast<T*>(has_memory_ ? address_ : 0);  // NOLINT(performance-no-int-to-ptr)
  }
  DType dtype() const { return dtype_; }
  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  /// Returns the number of elements.
  std::int64_t size() const { return size_; }
  /// Returns whether two elements share each byte.
  bool is_packed() const { return is_packed_; }
  bool is_read_only() const { return read_only_; }
  /// Returns the device if it is known: for a Tensor, or a DLPack tensor on exactly one device.
  const std::optional<Device>& device() const { return device_; }

  /// Returns Python's `start:stop:step` along `axis`. `std::nullopt` leaves a bound out.
  [[nodiscard]] View slice(int axis, std::optional<std::int64_t> start,
                           std::optional<std::int64_t> stop, std::int64_t step = 1) const;
  /// Returns the elements at one position along `axis`, and drops that axis.
  [[nodiscard]] View select(int axis, std::int64_t index) const;
  /// Returns a view whose axis i is this view's axis `axes[i]`.
  [[nodiscard]] View permute(const Dims& axes) const;
  /// Returns a view that runs backwards along `axis`.
  [[nodiscard]] View flip(int axis) const;
  /// Returns the elements in a new shape, where one extent may be -1. Throws if that needs a copy.
  [[nodiscard]] View reshape(const Dims& shape) const;
  /// Returns a view that repeats the elements to fill `shape`, by NumPy's rules.
  [[nodiscard]] View broadcast_to(const Dims& shape) const;
  /// Returns the same bytes as another dtype. If that has another size, the last axis must be
  /// contiguous, and its extent changes. So bytes become packed elements, and back.
  [[nodiscard]] View bit_cast(DType dtype) const;

 private:
  friend class Tensor;
  friend class Operand;
  friend struct detail::Internal;

  View with_layout(const Dims& shape, const Dims& strides, std::int64_t offset) const;

  // The address is an integer so that a view with no memory can be sliced, and keep its alignment.
  std::uintptr_t address_;
  std::int64_t size_;
  DType dtype_;
  bool has_memory_;
  bool read_only_;
  bool is_packed_;
  /// Whether the first element is the high half of its byte.
  bool starts_within_byte_ = false;
  std::optional<Device> device_;
  Dims shape_;
  Dims strides_;
};

}  // namespace weft
