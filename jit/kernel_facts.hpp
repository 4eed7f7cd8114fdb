// What only the compiler knows of source text, and how that reaches the host.
#pragma once

#include <string>

#include "jit/compiler.hpp"
#include "weft/detail/inline_vector.hpp"
#include "weft/detail/prebuilt_reducer.hpp"

namespace weft::detail {

struct KernelFacts {
  /// Zero for a map.
  ReducerFacts reducer;
  /// The dtypes of the function's results, and then of its parameters.
  InlineVector<DType, max_operands + 1> declared;
};

/// Generated source that records the facts of `weft_body`, which has so many results and
/// parameters.
std::string facts_record(const Target& target, bool is_reducer, int outputs, int inputs);

/// From what a compiler made of source that has such a record.
KernelFacts read_facts(const Binary& binary);

}  // namespace weft::detail
