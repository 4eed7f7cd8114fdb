#pragma once

#include <cstddef>
#include <optional>

#include "weft/dtype.hpp"
#include "weft/target.hpp"

namespace weft {
namespace detail {
struct Forced;
}

/// Memory on the stream's device, aligned to 16 bytes. It need not be cleared.
struct Workspace {
  void* data;
  std::size_t bytes;
};

/// Holds the optional settings of a call, and is the last parameter of every one.
struct Options {
  /// Replaces the promoted type as source text's `T`. A lambda's parameters are its compute types.
  std::optional<DType> compute_type = std::nullopt;
  /// Lets source text contract multiplies and adds, and use approximate hardware functions.
  /// A lambda follows its program's compiler flags.
  bool fast_math = false;
  /// Makes a reduction's bits depend only on the reduced extents, the types and the target.
  bool batch_invariant = false;
  /// Lets the GPU set this kernel up while the one before it in the stream still runs, and the next
  /// one while this runs. The results are the same. It has an effect on NVIDIA's sm_90 and later.
  bool dependent_launch = false;
  /// Used in place of weft's own. `Plan::workspace_bytes` tells how much a call needs.
  std::optional<Workspace> workspace = std::nullopt;
  /// Replaces the target's tuning for maps.
  std::optional<Tuning> tuning = std::nullopt;
  /// For weft's own tests.
  const detail::Forced* forced = nullptr;
};

}  // namespace weft
