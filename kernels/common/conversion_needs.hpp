// Finds the operands whose storage a function's own kernels do not take. Those pass through
// temporaries, by the steps in steps.hpp.
#pragma once

#include <optional>
#include <span>

#include "pipeline/work.hpp"

namespace weft::detail {

/// What a function's kernels take. Those that are compiled at run time take every dtype.
struct Storages {
  /// Only a map takes whole inputs, accumulated outputs and packed operands.
  bool is_map = false;
  /// The rows of a packed output must be a multiple of this. If it is 0, none is taken.
  int packed_vector = 0;
  /// For a prebuilt function, the dtypes that each output and then each parameter may be stored as,
  /// and their own types.
  std::span<const DTypeSet> served = {};  // NOLINT(readability-redundant-member-init)
  const DType* declared = nullptr;
  /// The parameters before the first input's.
  int skipped = 0;
};

/// Returns whether any operand has a dtype that some function may need to have converted.
bool has_rare_dtype(const Request& request);

/// Returns the dtype of the temporary that is to stand for an operand, if it needs one. Refuses an
/// operand that does, but cannot have one.
std::optional<DType> converted_dtype(std::string_view call, const Request& request,
                                     const Storages& storages, bool is_output, int position);

}  // namespace weft::detail
