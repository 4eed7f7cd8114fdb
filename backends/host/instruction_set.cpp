#include "weft/detail/host_dispatch.hpp"

namespace weft::detail {

InstructionSet host_instruction_set() {
#ifdef __x86_64__
  static const InstructionSet found = [] {
    // A static constructor may get here before the one that fills these flags.
    __builtin_cpu_init();
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
        !__builtin_cpu_supports("bmi2")) {
      return InstructionSet::baseline;
    }
    const bool avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                        __builtin_cpu_supports("avx512dq");
    return avx512 ? InstructionSet::avx512 : InstructionSet::avx2;
  }();
  return found;
#else
  return InstructionSet::baseline;
#endif
}

}  // namespace weft::detail
