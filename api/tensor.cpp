#include "weft/tensor.hpp"

#include "backends/runtime.hpp"
#include "core/packing.hpp"
#include "core/support/errors.hpp"

namespace weft {

using detail::refuse;
using detail::Runtime;

Tensor::Tensor(const Device& device, DType dtype, const Dims& shape) : View(nullptr, dtype, shape) {
  device_ = device;
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(size(), size_of(dtype), &bytes)) {
    refuse("Tensor", "the bytes of {} {} overflow 64 bits", dtype, detail::to_text(shape));
  }
  if (bytes != 0) {
    bytes = detail::dense_bytes(*this);
    memory_ = {Runtime::of(device).allocate(device.index(), bytes),
               [device](void* memory) { Runtime::of(device).release(device.index(), memory); }};
    address_ = reinterpret_cast<std::uintptr_t>(memory_.get());
    has_memory_ = true;
  }
}

void Tensor::upload(const void* values, std::size_t count) {
  if (count != static_cast<std::size_t>(size())) {
    refuse("Tensor::from", "{} cannot fill the shape {}",
           detail::counted(static_cast<std::int64_t>(count), "value"), detail::to_text(shape()));
  }
  if (memory_ && device_) {
    std::vector<std::byte> packed(is_packed() ? detail::dense_bytes(*this) : 0);
    if (is_packed()) {
      detail::pack_elements(reinterpret_cast<detail::u64>(packed.data()) * 2,
                            static_cast<const std::byte*>(values), size());
    }
    Runtime::of(*device_).upload(device_->index(), memory_.get(),
                                 is_packed() ? packed.data() : values, detail::dense_bytes(*this));
  }
}

void Tensor::download(void* values, DType wanted) const {
  if (wanted != dtype()) {
    refuse("to_vector", "the tensor is {}, not {}", dtype(), wanted);
  }
  if (memory_ && device_) {
    std::vector<std::byte> packed(is_packed() ? detail::dense_bytes(*this) : 0);
    Runtime::of(*device_).download(device_->index(), is_packed() ? packed.data() : values,
                                   memory_.get(), detail::dense_bytes(*this));
    if (is_packed()) {
      detail::unpack_elements(static_cast<std::byte*>(values),
                              reinterpret_cast<detail::u64>(packed.data()) * 2, 1, size());
    }
  }
}

}  // namespace weft
