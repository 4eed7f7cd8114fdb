#pragma once

#include <optional>
#include <string_view>

#include "weft/dims.hpp"

namespace weft::detail {

/// Where each element of a tensor lies within a buffer. Its strides and its offset count elements.
/// The operations are those of View, which is a layout with a dtype and an address.
class BufferLayout {
 public:
  /// Makes a dense, row-major layout.
  explicit BufferLayout(const Dims& shape) : BufferLayout(shape, dense_strides(shape)) {}
  // NOLINTNEXTLINE(modernize-pass-by-value): moving these would copy them too.
  BufferLayout(const Dims& shape, const Dims& strides, i64 offset = 0)
      : shape_(shape), strides_(strides), offset_(offset) {}

  static Dims dense_strides(const Dims& shape);

  int rank() const { return shape_.size(); }
  const Dims& shape() const { return shape_; }
  const Dims& strides() const { return strides_; }
  i64 offset() const { return offset_; }
  i64 size() const;

  BufferLayout slice(int axis, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                     std::int64_t step = 1) const;
  BufferLayout select(int axis, std::int64_t index) const;
  BufferLayout permute(const Dims& axes) const;
  BufferLayout flip(int axis) const;
  BufferLayout reshape(const Dims& shape) const;
  BufferLayout broadcast_to(const Dims& shape) const;

  /// Two layouts are equal if each element is at the same offset in both.
  bool operator==(const BufferLayout& other) const;

 private:
  BufferLayout moved(const Dims& shape, const Dims& strides, i64 distance) const;

  Dims shape_;
  Dims strides_;
  i64 offset_;
};

// These refuse a result that overflows, with an error that starts with `call`.
std::int64_t checked_product(std::string_view call, std::int64_t a, std::int64_t b);
std::int64_t element_count(std::string_view call, const Dims& shape);

}  // namespace weft::detail
