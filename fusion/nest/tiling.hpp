// Chooses how a segment is shared among threads, by estimating the time of a few candidates.
#pragma once

#include <memory>

#include "fusion/nest/windows.hpp"

namespace weft::detail::fusion {

inline constexpr double registers_per_unit = 65536;

/// Estimates the registers that a thread needs.
double registers_for(const ThreadWork& work, const Windows& windows);

struct TiledSegment {
  TiledSegment(const NestContext& context, const Segment& segment, const Tiling& tiling)
      : work(context, segment, tiling), windows(work), registers(registers_for(work, windows)) {}

  ThreadWork work;
  Windows windows;
  double registers;
  /// Its time, as the bytes that a copy would move in that time.
  double cost = 0;
};

/// Returns the best, and after it the tail if it leaves elements over. Throws `Unfit` if none
/// serves.
std::vector<std::unique_ptr<TiledSegment>> tile(const NestContext& context, const Segment& segment);

/// Estimates a segment's time on a GPU.
double cost_on_gpu(const TiledSegment& tiled);

/// Estimates the length of a segment's loop on the CPU, once the compiler has vectorised it.
int vectorised_instructions(const TiledSegment& tiled);

/// Returns the part of any segment's cost that is one wait for memory. A launch's cost includes it.
double least_cost(const Target& target);
i64 bytes_of(const Survey& survey);
/// Estimates a GPU's instructions for one element.
double instructions_for(const Op& op, DType type);
/// Estimates the time of a kernel whose threads move so many bytes, in so many instructions.
double cost_of_bounds(double bytes, double instructions);

}  // namespace weft::detail::fusion
