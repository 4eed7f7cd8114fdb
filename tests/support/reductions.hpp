// A few reducers, each compiled and as source text, and what a reduction should give.
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "tests/support/arena.hpp"
#include "tests/support/forms.hpp"

namespace test {

/// In float.
std::vector<Form> sum_forms(const weft::Axes& axes);
std::vector<Form> argmax_forms(const weft::Axes& axes);
/// Two outputs, with a correction of 1.
std::vector<Form> var_mean_forms(const weft::Axes& axes);
/// From `a`, `b` and a scalar: the scalar times the sum of a * b in double, and the count plus the
/// sum of a times the index in i64.
std::vector<Form> moment_forms(const weft::Axes& axes);

Form source_reducer(const weft::JitReduce& reducer, const weft::Axes& axes);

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
