#include "backends/host/backend.hpp"

#include <array>

#include "backends/host/parallel.hpp"
#include "weft/detail/host_dispatch.hpp"

namespace weft::detail::host {
namespace {

const char* architecture() {
#ifdef __x86_64__
  constexpr std::array levels = {"x86-64", "x86-64-v3", "x86-64-v4"};
  return levels.at(static_cast<int>(host_instruction_set()));
#else
  return "host";
#endif
}

}  // namespace

const Target& target() {
  static const auto* const cpu = new Target{Vendor::cpu, architecture(), 1, processor_count(), {}};
  return *cpu;
}

}  // namespace weft::detail::host
