// The errors that the public headers throw, kept out of line so that they need no fmt.
#include "core/support/errors.hpp"

#include "weft/operands.hpp"

namespace weft::detail {

void throw_rank_limit() {
  refuse("shape", "the rank is past the limit of {} axes", max_rank);
}

void throw_too_large(std::uint64_t value) {
  refuse("shape", "{} does not fit in a signed 64-bit integer", value);
}

void throw_operand_limit() {
  refuse("operands", "there are more than the limit of {} operands", max_operands);
}

}  // namespace weft::detail
