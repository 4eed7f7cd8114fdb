// A call's `dtype=` also widens the type that source text computes in, as it does in NumPy.
#pragma once

#include "kernels/reduce/built_in_reducers.hpp"
#include "python/src/function.hpp"

namespace weft::detail::python {

/// Returns the type that the inputs alone ask for.
DType promoted_inputs(const Call& call, const Options& options);

// These set the request's compute type, unless it has one already.
void widen_for_source(DType promoted, const std::vector<ResultType>& results, Request& request);
void widen_for_built_in(const BuiltInReducer& reducer, const Call& call, Request& request);

}  // namespace weft::detail::python
