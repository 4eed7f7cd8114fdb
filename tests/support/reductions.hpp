// A few reducers, each compiled and as source text, and what a reduction should give.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "tests/support/arena.hpp"
#include "tests/support/forms.hpp"

// One text serves as both forms.
#define WEFT_DEFINE_AND_QUOTE(name, ...) \
  __VA_ARGS__;                           \
  constexpr const char* name = #__VA_ARGS__ ";"

namespace test {

/// In float.
std::vector<Form> sum_forms(const weft::Axes& axes);
std::vector<Form> argmax_forms(const weft::Axes& axes);
/// Two outputs, with a correction of 1.
std::vector<Form> var_mean_forms(const weft::Axes& axes);
/// From `a`, `b` and a scalar: the scalar times the sum of a * b in double, and the count plus the
/// sum of a times the index in i64.
std::vector<Form> moment_forms(const weft::Axes& axes);

template <class Reducer, unsigned Traits = 0, class Over>
Form compiled_reducer(const Over& axes) {
  using weft::Inputs, weft::Options, weft::Outputs;
  return {"compiled",
          [=](const weft::Stream& stream, const Outputs& y, const Inputs& x, const Options& how) {
            weft::reduce(stream, y, marked<Traits>(x), axes, Reducer{}, how);
          },
          [=](const weft::Device& device, const Outputs& y, const Inputs& x, const Options& how) {
            return weft::prepare_reduce(device, y, marked<Traits>(x), axes, Reducer{}, how);
          },
          [=](const weft::Target& target, const Outputs& y, const Inputs& x, const Options& how) {
            return weft::plan_reduce(target, y, marked<Traits>(x), axes, Reducer{}, how);
          }};
}

/// The form of a JitReduce or a JitScan.
template <class Jit, class Over>
Form source_reducer(const Jit& reducer, const Over& axes) {
  return {
      "source",
      [=](auto& stream, auto& y, auto& x, auto& how) { reducer(stream, y, x, axes, how); },
      [=](auto& on, auto& y, auto& x, auto& how) { return reducer.prepare(on, y, x, axes, how); },
      [=](auto& on, auto& y, auto& x, auto& how) { return reducer.plan(on, y, x, axes, how); }};
}

/// What is left of `shape`.
weft::Dims kept_shape(const weft::Dims& shape, const weft::Axes& axes);

using Group = std::vector<Number>;

/// For each output in row-major order, the initial values that are reduced into it, by their index.
std::vector<Group> groups_of(const Arena& arena, const weft::View& input, const weft::Axes& axes);

/// Expects `function` of each group, stored as a floating-point value.
void expect_reduced(Arena& arena, const weft::View& output, const weft::View& input,
                    const weft::Axes& axes, const std::function<Number(const Group&)>& function);

Number sum_of(const Group& group);
/// The first largest, for values that are not NaN.
Number argmax_of(const Group& group);

}  // namespace test
