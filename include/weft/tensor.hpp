#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <vector>

#include "weft/view.hpp"

namespace weft {

/// A dense view that owns its memory. Copies share that memory; views of it do not keep it alive.
class Tensor : public View {
 public:
  /// Allocates a tensor on `device`. Its elements are not initialised.
  Tensor(const Device& device, DType dtype, const Dims& shape);
  // There is no move, which would leave behind a view of memory that it does not own.
  Tensor(const Tensor&) = default;
  Tensor& operator=(const Tensor&) = default;

  /// Allocates a tensor of `shape`, and copies `values` to it in row-major order.
  template <detail::Element T>
  static Tensor from(const Device& device, const std::vector<T>& values, const Dims& shape) {
    Tensor tensor(device, dtype_of<T>, shape);
    if constexpr (std::is_same_v<T, bool>) {
      const std::vector<std::uint8_t> bytes(values.begin(), values.end());
      tensor.upload(bytes.data(), bytes.size());
    } else {
      tensor.upload(values.data(), values.size());
    }
    return tensor;
  }

  /// Allocates a tensor of rank 1, and copies `values` to it.
  template <detail::Element T>
  static Tensor from(const Device& device, const std::vector<T>& values) {
    return from(device, values, {values.size()});
  }

  /// Waits for the device, then copies the elements out. `T` must be of the tensor's dtype.
  template <detail::Element T>
  std::vector<T> to_vector() const {
    std::vector<std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>> values(size());
    download(values.data(), dtype_of<T>);
    if constexpr (std::is_same_v<T, bool>) {
      return {values.begin(), values.end()};
    } else {
      return values;
    }
  }

 private:
  void upload(const void* values, std::size_t count);
  void download(void* values, DType wanted) const;

  std::shared_ptr<void> memory_;
};

}  // namespace weft
