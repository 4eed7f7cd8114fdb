#include "backends/hip/api.hpp"

#include "backends/hip/libraries.hpp"
#include "backends/shared_library.hpp"
#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail::hip {
namespace {

#ifdef __HIP_PLATFORM_NVIDIA__
/// On NVIDIA's platform HIP has no library, since each call is an inline function over CUDA's.
Api bound_calls() {
  Api api;
#define WEFT_TAKE_CALL(name, ...) api.name = &::name;
  WEFT_FOR_HIP_CALLS(WEFT_TAKE_CALL)
#undef WEFT_TAKE_CALL
  api.error_text = &::hipGetErrorString;
  return api;
}
#else
Api bound_calls() {
  constexpr int first_version_with_user_objects = 60'300'000;
  const SharedLibrary library("the HIP runtime", runtime_path());
  Api api;
#define WEFT_BIND_CALL(name, ...) library.bind(api.name, WEFT_SYMBOL_NAME(name));
  WEFT_FOR_HIP_CALLS(WEFT_BIND_CALL)
#undef WEFT_BIND_CALL
  library.bind(api.error_text, "hipGetErrorString");
  int version = 0;
  if (api.succeeded(api.hipRuntimeGetVersion(&version)) &&
      version >= first_version_with_user_objects) {
    library.bind(api.create_user_object, "hipUserObjectCreate");
    library.bind(api.give_user_object, "hipGraphRetainUserObject");
  }
  return api;
}
#endif

}  // namespace

const Api& Api::get() {
  static const Api api = bound_calls();
  return api;
}

void Api::fail(hipError_t status, std::string_view action) const {
  succeeded(status);
  throw BackendError(text_of("cannot {}: {} (HIP error {})", action, error_text(status),
                             static_cast<int>(status)));
}

}  // namespace weft::detail::hip
