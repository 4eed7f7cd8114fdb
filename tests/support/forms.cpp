#include "tests/support/forms.hpp"

#include <cstdint>
#include <map>

namespace test {
namespace {

using weft::DType;
using weft::Inputs;
using weft::Outputs;
using weft::Stream;

template <class T>
struct Copy {
  WEFT_FN T operator()(T x) const { return x; }
};

template <class T>
void copy(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  weft::map(stream, outputs, inputs, Copy<T>{});
}

void combine(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  const float weight = 8;
  weft::map(stream, outputs, inputs, [=] WEFT_FN(float a, float b) { return a + (weight * b); });
}

void where(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  weft::map(stream, outputs, inputs,
            [] WEFT_FN(bool condition, float a, float b) { return condition ? a : b; });
}

void butterfly(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  weft::map(stream, outputs, inputs,
            [] WEFT_FN(float a, float b) { return weft::tuple{a + b, a - b}; });
}

struct Increment {
  WEFT_FN std::uint8_t operator()(std::uint8_t x) const { return static_cast<std::uint8_t>(x + 1); }
};

void increment(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  weft::map(stream, outputs, inputs, Increment{});
}

void indexed(const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
  weft::map_indexed(stream, outputs, inputs, [] WEFT_FN(std::int64_t index, float x) {
    return static_cast<double>(index) + (0.5 * x);
  });
}

Form source_form(const char* entry, const char* source,
                 std::optional<DType> compute_type = std::nullopt) {
  return {"source", [map = weft::JitMap(entry, source), compute_type](
                        const Stream& stream, const Outputs& outputs, const Inputs& inputs) {
            map(stream, outputs, inputs, {.compute_type = compute_type});
          }};
}

}  // namespace

Form copy_lambda(DType type) {
  static const std::map<DType, void (*)(const Stream&, const Outputs&, const Inputs&)> lambdas = {
      {DType::boolean, copy<bool>},
      {DType::i32, copy<int>},
      {DType::i64, copy<std::int64_t>},
      {DType::u8, copy<std::uint8_t>},
      {DType::u64, copy<std::uint64_t>},
      {DType::bf16, copy<weft::bf16>},
      {DType::f32, copy<float>},
      {DType::f64, copy<double>},
      {DType::c64, copy<weft::complex<float>>},
      {DType::c128, copy<weft::complex<double>>},
  };
  return {"lambda", lambdas.at(type)};
}

Form copy_source() {
  return source_form("copy", "template <class T> T copy(T x) { return x; }");
}

std::vector<Form> combine_forms() {
  return {{"lambda", combine},
          source_form("combine", "template <class T> T combine(T a, T b) { return a + 8 * b; }",
                      DType::f32)};
}

std::vector<Form> where_forms() {
  return {
      {"lambda", where},
      source_form("where", "template <class T> T where(bool c, T a, T b) { return c ? a : b; }")};
}

std::vector<Form> butterfly_forms() {
  return {{"lambda", butterfly},
          source_form(
              "butterfly",
              "template <class T> void butterfly(T a, T b, T& s, T& d) { s = a + b; d = a - b; }",
              DType::f32)};
}

std::vector<Form> increment_forms() {
  return {{"lambda", increment},
          source_form("increment", "template <class T> T increment(T x) { return x + 1; }")};
}

Form indexed_lambda() {
  return {"lambda", indexed};
}

}  // namespace test
