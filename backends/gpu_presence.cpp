#include "backends/gpu_presence.hpp"

#include "core/support/text.hpp"

namespace weft::detail {

std::string unused_gpu_warning(std::string_view reason, const std::filesystem::path& devices) {
  for (const auto& [maker, file] : {std::pair("NVIDIA", "nvidiactl"), std::pair("AMD", "kfd")}) {
    if (std::error_code unreadable; std::filesystem::exists(devices / file, unreadable)) {
      return text_of("weft: using the CPU, although this machine has an {} GPU: {}\n", maker,
                     reason);
    }
  }
  return "";
}

}  // namespace weft::detail
