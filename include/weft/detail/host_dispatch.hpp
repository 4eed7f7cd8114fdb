// Compiles a CPU loop for several instruction sets and picks the best that this CPU has, so that a
// program needs no -march flag.
#pragma once

#include <cstdint>

#include "weft/device/map/loop.hpp"

// -O2 alone does not vectorise a loop of unknown length under g++. Contraction stays off so that
// every instruction set gives the same bits.
#if defined(__GNUC__) && !defined(__clang__) && defined(__OPTIMIZE__)
#define WEFT_HOST_LOOP \
  __attribute__((flatten, optimize("tree-vectorize", "vect-cost-model=dynamic", "fp-contract=off")))
#else
#define WEFT_HOST_LOOP __attribute__((flatten))
#endif

#if defined(__x86_64__) && !WEFT_GPU_PASS
#define WEFT_FOR_AVX2 __attribute__((target("avx2,fma,f16c")))
#define WEFT_FOR_AVX512 __attribute__((target("avx512f,avx512vl,avx512bw,avx512dq,fma,f16c")))
#else
#define WEFT_FOR_AVX2
#define WEFT_FOR_AVX512
#endif

namespace weft::detail {

enum class InstructionSet : std::uint8_t { baseline, avx2, avx512 };

InstructionSet host_instruction_set();

/// Has one copy of `Loop::run`, which takes `Arguments`, for each instruction set.
template <class Loop, class... Arguments>
struct HostVersions {
  WEFT_HOST_LOOP static void baseline(Arguments... arguments) { Loop::run(arguments...); }
  WEFT_HOST_LOOP WEFT_FOR_AVX2 static void avx2(Arguments... arguments) { Loop::run(arguments...); }
  WEFT_HOST_LOOP WEFT_FOR_AVX512 static void avx512(Arguments... arguments) {
    Loop::run(arguments...);
  }

  static void (*best())(Arguments...) {
    switch (host_instruction_set()) {
      case InstructionSet::avx512:
        return avx512;
      case InstructionSet::avx2:
        return avx2;
      default:
        return baseline;
    }
  }
};

/// `Body` is made from the address of the user's function.
template <class Body>
struct MapLoopOf {
  __attribute__((always_inline)) static void run(const void* function, void* const* blocks,
                                                 i64 count) {
    MapLoop<Body>::run(Body(function), blocks, count);
  }
};

template <class Body>
using HostLoops = HostVersions<MapLoopOf<Body>, const void*, void* const*, i64>;

}  // namespace weft::detail
