// Reading the device headers would take half of a small kernel's compile. So a compiler is given
// only the definitions that its source can reach by name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::detail {

struct PrunedHeader {
  const char* name;
  std::string text;
};

/// Returns the embedded headers that `source` may include. All definitions of one name stay or go
/// together, so no call can find another overload than before. Lines keep their numbers.
std::vector<PrunedHeader> headers_for(std::string_view source);

}  // namespace weft::detail
