// The random operations on a Value. docs/semantics.md says which bits each element gets.
#include <numbers>

#include "api/values/derivatives.hpp"
#include "core/dtype_names.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "fusion/graph/trace.hpp"

namespace weft {
namespace {

using detail::Trace;

int random_word(Trace& trace, const Value& like, const Value& generator, int draw,
                bool is_second_word) {
  const int model = trace.id_of(like);
  const int input = trace.generator_of(generator);
  const bool is_in_memory = trace.role_of_input(input) == detail::Role::generator_in_memory;
  return trace.add({detail::fusion::Random{input, is_in_memory, draw, is_second_word},
                    DType::u32,
                    like.rank(),
                    {model}});
}

/// Returns the dtype of a draw that the user has not chosen one for.
DType drawn_dtype(const Value& like) {
  return detail::component_of(like.dtype()) == DType::f64 ? DType::f64 : DType::f32;
}

void check_drawn_dtype(const char* operation, DType dtype) {
  detail::check_dtype(operation, dtype);
  if (detail::kind_of(dtype) != detail::Kind::floating) {
    detail::refuse(detail::fusion::fusion_name, "{}: {} is not a real float", operation, dtype);
  }
}

}  // namespace

Operand shard(const Operand& generator, const Dims& whole, const Dims& origin) {
  if (!detail::is_generator(detail::role_of(generator))) {
    detail::refuse("shard", "it takes a weft::Philox or a weft::PhiloxInMemory");
  }
  if (whole.size() != origin.size()) {
    detail::refuse("shard", "the shape {} and the origin {} differ in rank", detail::to_text(whole),
                   detail::to_text(origin));
  }
  return detail::Internal::with_shard(generator, whole, origin);
}

Value random_bits(const Value& like, const Value& generator) {
  Trace& trace = Trace::for_operation("random_bits");
  return trace.value(random_word(trace, like, generator, trace.next_draw(), false));
}

Value uniform(const Value& like, const Value& generator, std::optional<DType> dtype) {
  Trace& trace = Trace::for_operation("uniform");
  const DType wanted = dtype.value_or(drawn_dtype(like));
  check_drawn_dtype("uniform", wanted);
  const DType held = detail::compute_dtype(wanted);
  const int draw = trace.next_draw();
  std::vector<int> words = {random_word(trace, like, generator, draw, false)};
  if (held == DType::f64) {
    words.push_back(random_word(trace, like, generator, draw, true));
  }
  const detail::fusion::Pointwise op{detail::fusion::OpId::uniform, held};
  const Value drawn = trace.value(trace.add({op, held, like.rank(), words, false, true}));
  return wanted == held ? drawn : cast(drawn, wanted);
}

Value normal(const Value& like, const Value& generator, std::optional<DType> dtype) {
  const DType wanted = dtype.value_or(drawn_dtype(like));
  check_drawn_dtype("normal", wanted);
  const DType held = detail::compute_dtype(wanted);
  const Value radius = sqrt(-2 * log(1 - uniform(like, generator, held)));
  const Value drawn = radius * cos(2 * std::numbers::pi * uniform(like, generator, held));
  return wanted == held ? drawn : cast(drawn, wanted);
}

Value dropout(const Value& x, const Value& probability, const Value& generator) {
  const Trace::Composite composite("dropout");
  Trace& trace = composite.trace();
  trace.require({detail::fusion::ScalarRule::Kind::is_probability, trace.id_of(probability), ""});
  // The mask is drawn in f32 for every dtype, so that a model keeps it when its precision changes.
  const Value is_kept = uniform(x, generator, DType::f32) >= probability;
  const Value scale = 1.0 / (1 - probability);
  // Where all are dropped, the gradient of 0 must not meet the infinite scale.
  const Value finite_scale = where(probability == 1, 0, scale);
  const Value scaled = detail::with_derivatives(x * scale, {x, probability},
                                                {finite_scale, x * finite_scale * finite_scale});
  return where(is_kept, scaled, 0);
}

}  // namespace weft
