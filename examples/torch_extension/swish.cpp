// A PyTorch operator that is one weft lambda. It uses only PyTorch's stable ABI, of 2.10 or later.
#include <torch/csrc/stable/library.h>
#include <torch/csrc/stable/ops.h>
#include <torch/csrc/stable/tensor.h>

#include <weft/weft.hpp>

namespace {

using torch::headeronly::ScalarType;
using torch::stable::Tensor;

weft::DType dtype_of(const Tensor& tensor) {
  switch (tensor.scalar_type()) {
    case ScalarType::Half:
      return weft::DType::f16;
    case ScalarType::BFloat16:
      return weft::DType::bf16;
    case ScalarType::Float:
      return weft::DType::f32;
    default:
      throw std::invalid_argument("swish: x must be float16, bfloat16 or float32");
  }
}

weft::View view_of(const Tensor& tensor) {
  return {tensor.data_ptr(), dtype_of(tensor), tensor.sizes(), tensor.strides()};
}

weft::Stream current_stream([[maybe_unused]] const Tensor& tensor) {
#ifdef USE_CUDA
  if (tensor.is_cuda()) {
    void* native = nullptr;
    TORCH_ERROR_CODE_CHECK(aoti_torch_get_current_cuda_stream(tensor.get_device_index(), &native));
    return {weft::Device::gpu(tensor.get_device_index()), native};
  }
#endif
  return {weft::Device::host(), nullptr};
}

Tensor swish(const Tensor& x, double beta) {
  Tensor y = torch::stable::empty_like(x);
  const auto slope = static_cast<float>(beta);
  weft::map(current_stream(x), weft::out(view_of(y)), weft::in(view_of(x)),
            [slope] WEFT_FN(float v) { return v * weft::sigmoid(slope * v); });
  return y;
}

}  // namespace

STABLE_TORCH_LIBRARY(weft_example, library) {
  library.def("swish(Tensor x, float beta) -> Tensor");
}

STABLE_TORCH_LIBRARY_IMPL(weft_example, CPU, library) {
  library.impl("swish", TORCH_BOX(&swish));
}

#ifdef USE_CUDA
STABLE_TORCH_LIBRARY_IMPL(weft_example, CUDA, library) {
  library.impl("swish", TORCH_BOX(&swish));
}
#endif
