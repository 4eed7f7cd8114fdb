#include "backends/cuda/driver.hpp"

#include "backends/shared_library.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail::cuda {

Driver::Driver() {
  const SharedLibrary library("the NVIDIA driver", "libcuda.so.1");
#define WEFT_BIND(name) library.bind(name, WEFT_SYMBOL_NAME(name));
  WEFT_FOR_DRIVER_CALLS(WEFT_BIND)
#undef WEFT_BIND
  green_context_of_ =
      reinterpret_cast<decltype(green_context_of_)>(library.find("cuStreamGetGreenCtx"));
  check(cuInit(0), "start the NVIDIA driver");
}

void Driver::fail(CUresult status, std::string_view action) const {
  const char* name = nullptr;
  const char* text = nullptr;
  int version = 0;
  cuGetErrorName(status, &name);
  cuGetErrorString(status, &text);
  cuDriverGetVersion(&version);
  throw BackendError(text_of(
      "cannot {}: {} ({}; the driver supports CUDA {}.{}, weft was built with {}.{})", action,
      text == nullptr ? "unknown error" : text, name == nullptr ? std::to_string(status) : name,
      version / 1000, version % 1000 / 10, CUDA_VERSION / 1000, CUDA_VERSION % 1000 / 10));
}

}  // namespace weft::detail::cuda
