// Stands in for the GPU runtime in a HOST build.
#include "backends/runtime.hpp"
#include "weft/error.hpp"

namespace weft::detail {

Runtime& gpu_runtime() {
  throw BackendError("no GPU can be used: weft was built with WEFT_BACKEND=HOST");
}

}  // namespace weft::detail
