#include "weft/version.hpp"

namespace weft {

std::string_view version() {
  return WEFT_VERSION;
}

std::string_view backend() {
  return WEFT_BACKEND;
}

}  // namespace weft
