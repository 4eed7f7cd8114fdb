#pragma once

#include <string_view>

#include "core/problem.hpp"

namespace weft::detail {

/// Has each input's role, dtype and rank, which is all that a trace depends on.
using InputSignature = InlineVector<int, max_operands>;
InputSignature signature_of(const Inputs& inputs);

/// Refuses operands whose number, dtypes or roles are not those that source text was compiled for.
void check_signature(std::string_view call, const Problem& first, const Problem& given);

}  // namespace weft::detail
