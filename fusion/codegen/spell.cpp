#include "fusion/codegen/emit.hpp"

#include <cmath>

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/called_source.hpp"

namespace weft::detail::fusion {
namespace {

using Arguments = std::vector<std::string>;

std::string exact_double(u64 bits) {
  return text_of("weft::detail::bit_cast<double>({:#x}ULL)", bits);
}

/// Returns the shortest digits that give the same double. fmt reads no locale.
std::string double_literal(u64 bits) {
  const auto value = bit_cast<double>(bits);
  if (!std::isfinite(value)) {
    return exact_double(bits);
  }
  // fmt gives a whole number no point, until it is large enough for an exponent.
  return text_of("{}{}", value, value == std::trunc(value) && std::abs(value) < 1e16 ? ".0" : "");
}

std::string spell_constant(const Payload& bits, DType dtype) {
  if (kind_of(dtype) == Kind::complex) {
    return text_of("weft::complex<double>({}, {})", double_literal(bits[0]),
                   double_literal(bits[1]));
  }
  if (kind_of(dtype) == Kind::floating) {
    return double_literal(bits[0]);
  }
  // The lowest i64 has no literal, since its magnitude does not fit.
  const auto value = static_cast<i64>(bits[0]);
  return dtype == DType::u64 || value == lowest_integer<i64> ? text_of("{}ULL", bits[0])
                                                             : text_of("{}LL", value);
}

std::string_view pattern_of(const Pointwise& op) {
  const Spelling& spelling = operation_of(op.id).spelling;
  const char* special = op.type != compute_dtype(op.type) ? spelling.narrow_float : nullptr;
  if (kind_of(op.type) != Kind::floating) {
    special = kind_of(op.type) == Kind::complex ? spelling.complex : spelling.integer;
  }
  return special != nullptr ? special : spelling.usual;
}

std::string spell_pointwise(const Pointwise& op, Arguments arguments) {
  if (op.stays_below_one) {
    // The numbers just below 1 are subnormal in e2m1, and so they lie twice as far apart.
    const FloatInfo limits = finfo(op.type);
    const double step = limits.epsilon * std::max(0.5, limits.smallest_normal);
    arguments[0] = text_of("weft::minimum({}, static_cast<{}>({:a}))", arguments[0],
                           cpp_name_of(op.from), 1 - step);
  }
  std::string text;
  const std::string_view pattern = pattern_of(op);
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (const char mark = pattern[++i]; mark == 'T' || mark == 'F') {
      text += cpp_name_of(mark == 'T' ? op.type : op.from);
    } else {
      text += mark == '*' ? joined(arguments, ", ") : arguments.at(mark - '0');
    }
  }
  return text;
}

std::string spell_call(const UserCall& op, std::string_view type, const std::string& arguments) {
  return op.call < 0 ? text_of("weft::cast<{0}>({1}::{2}<{0}>({3}))", type,
                               scope_of_source(op.source), op.entry, arguments)
                     : text_of("weft::detail::call_entry<{}, {}>({})", adapter_of_call(op.call),
                               type, arguments);
}

}  // namespace

std::string spell(const Op& op, DType type, const std::vector<int>& arguments) {
  Arguments names;
  for (const int id : arguments) {
    names.push_back(text_of("v{}", id));
  }
  if (op.is<Constant>()) {
    return spell_constant(op.as<Constant>().bits, type);
  }
  if (op.is<Pointwise>()) {
    return spell_pointwise(op.as<Pointwise>(), names);
  }
  if (op.is<UserCall>()) {
    return spell_call(op.as<UserCall>(), cpp_name_of(type), joined(names, ", "));
  }
  if (op.is<Gather>()) {
    return text_of("weft::detail::gather<{}>({})", cpp_name_of(op.as<Gather>().stored),
                   joined(names, ", "));
  }
  if (op.is<Random>()) {
    const auto& random = op.as<Random>();
    return text_of("weft::detail::philox_word{}({}, {} + {}, {}{})",
                   random.is_in_memory ? "_from" : "", names[0], names[1], random.draw, names[2],
                   random.is_second_word ? " | 1ULL << 63" : "");
  }
  const auto& reduce = op.as<Reduce>();
  return text_of("weft::{}<{}>{{{}}}", reduce.reducer->type,
                 cpp_name_of(compute_dtype(reduce.parameter)),
                 reduce.correction ? exact_double(*reduce.correction) : "");
}

}  // namespace weft::detail::fusion
