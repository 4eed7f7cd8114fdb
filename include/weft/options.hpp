#pragma once

#include <optional>

#include "weft/dtype.hpp"
#include "weft/target.hpp"

namespace weft {

/// The last parameter of every call.
struct Options {
  /// Replaces the promoted type as a JitMap's `T`. A lambda's parameters are its compute types.
  std::optional<DType> compute_type = std::nullopt;
  /// Lets source text contract multiplies and adds, and use approximate hardware functions.
  /// A lambda follows its program's compiler flags.
  bool fast_math = false;
  /// Lets the GPU set this kernel up while the one before it in the stream still runs. The results
  /// are the same. It has an effect on NVIDIA's sm_90 and later.
  bool dependent_launch = false;
  /// Replaces the target's tuning.
  std::optional<Tuning> tuning = std::nullopt;
};

}  // namespace weft
