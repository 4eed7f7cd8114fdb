// A few functions, each as a lambda and as source text. Tests sweep dtypes and layouts over these
// at run time, which keeps the number of compiled lambdas small.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "tests/support/reference.hpp"
#include "weft/weft.hpp"

namespace test {

struct Form {
  template <class Result, class Where>
  using Call = std::function<Result(const Where&, const weft::Outputs&, const weft::Inputs&,
                                    const weft::Options&)>;

  void run(const weft::Stream& stream, const weft::Outputs& outputs, const weft::Inputs& inputs,
           const weft::Options& options = {}) const {
    call(stream, outputs, inputs, options);
  }

  std::string name;
  Call<void, weft::Stream> call;
  Call<weft::Launch, weft::Device> prepare;
  Call<weft::Plan, weft::Target> plan;
};

/// Tells a lambda or a reducer what its operands can be, and so which kernels to build.
template <unsigned Traits, bool AreOutputs>
auto marked(const weft::detail::OperandList<AreOutputs>& operands) {
  return weft::detail::MarkedList<AreOutputs, Traits>(std::in_place, operands);
}

/// The form of a JitMap or a Fusion.
template <class Function>
Form form_of(const char* name, const Function& function) {
  return {name, [=](const auto&... arguments) { function(arguments...); },
          [=](const auto&... arguments) { return function.prepare(arguments...); },
          [=](const auto&... arguments) { return function.plan(arguments...); }};
}

/// x, computed in `type`: one of bool, i32, i64, u8, u64, bf16, f32, f64, c64 and c128.
Form copy_lambda(weft::DType type);
/// x, computed in the promoted type.
Form copy_source();

/// a + 8 * b in float, which tells the two apart.
std::vector<Form> combine_forms();
/// What they should give, for Arena::expect.
inline Number combined(std::span<const Number> x, std::int64_t /*index*/) {
  return {x[0].real() + (8 * x[1].real()), x[0].imag() + (8 * x[1].imag())};
}
/// condition ? a : b.
std::vector<Form> where_forms();
/// a + b and a - b in float.
std::vector<Form> butterfly_forms();
/// The same for operands that are indexed, masked or listed: a lambda that is told so, one that is
/// not, source text and a Fusion.
std::vector<Form> selecting_forms();
/// x + 1 on bytes.
std::vector<Form> increment_forms();
/// a + b on bytes.
std::vector<Form> add_bytes_forms();

/// From a position and a whole tensor: its element there, plus 8 times the next, in float.
std::vector<Form> neighbour_forms();

/// index + 0.5 * x, in double.
Form indexed_lambda();
/// The largest of -a, -b and -c, and the index, both in i32.
Form negated_maximum_lambda();

}  // namespace test
