#pragma once

#include "weft/dims.hpp"
#include "weft/dtype.hpp"

namespace weft {

/// What a function would give for one output, so that a caller can allocate it. For inputs that are
/// lists, a result with an element for each of theirs has rank 1 and counts those of all the sets.
struct ResultType {
  DType dtype;
  Dims shape;

  friend bool operator==(const ResultType&, const ResultType&) = default;
};

}  // namespace weft
