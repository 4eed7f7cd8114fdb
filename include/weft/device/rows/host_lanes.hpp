// Keeps the loops over lanes of the CPU's row kernel in whole vector registers.
#pragma once

#include "weft/device/memory/lanes.hpp"
#include "weft/device/numbers/cast.hpp"

// These stand before loops over lanes. g++ would unroll a loop of 16 turns before it tried to
// vectorise it, and then leave much of it scalar. So it may unroll only the few turns that
// vectorising leaves. The loops that halve a vector are short from the start.
#ifdef __clang__
#define WEFT_LANE_LOOP
#define WEFT_HALVING_LOOP
#else
#define WEFT_LANE_LOOP WEFT_INDEPENDENT_TURNS _Pragma("GCC unroll 8")
#define WEFT_HALVING_LOOP _Pragma("GCC unroll 2")
#endif

// Interleaves the instructions of a vector's registers, which on x86 g++ would issue as one long
// chain after another. Before g++ 12, the attribute would drop options of the command line.
#if defined(__x86_64__) && defined(__OPTIMIZE__) && !defined(__clang__) && __GNUC__ >= 12
#define WEFT_INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#else
#define WEFT_INTERLEAVED
#endif

namespace weft::detail {

/// The floats in one of the widest registers.
inline constexpr int register_lanes = 16;

/// Loads one register's worth of narrow floats. From a plain loop, g++ would write the register to
/// memory in halves, and the CPU stalls when the next loop reads it whole.
template <class Stored, class T>
void widen_register(Lanes<T, register_lanes>& values, const Stored* from) {
  using Bits = typename Stored::Bits;
  using Narrow __attribute__((vector_size(register_lanes * sizeof(Bits)))) = Bits;
  using Wide __attribute__((vector_size(register_lanes * sizeof(u32)))) = u32;
  Narrow narrow;
  __builtin_memcpy(&narrow, from, sizeof(narrow));
  const Wide wide = __builtin_convertvector(narrow, Wide);
  Lanes<u32, register_lanes> words;
  __builtin_memcpy(&words, &wide, sizeof(wide));
  WEFT_LANE_LOOP
  for (int lane = 0; lane < register_lanes; ++lane) {
    values.lane[lane] = weft::cast<T>(Stored::from_bits(static_cast<Bits>(words.lane[lane])));
  }
}

}  // namespace weft::detail
