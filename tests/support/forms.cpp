#include "tests/support/forms.hpp"

#include <cstdint>
#include <map>

namespace test {
namespace {

using weft::Device;
using weft::DType;
using weft::Inputs;
using weft::Options;
using weft::Outputs;
using weft::Stream;
using weft::Target;

template <class T>
struct Copy {
  WEFT_FN T operator()(T x) const { return x; }
};

struct Increment {
  WEFT_FN std::uint8_t operator()(std::uint8_t x) const { return static_cast<std::uint8_t>(x + 1); }
};

struct AddBytes {
  WEFT_FN std::uint8_t operator()(std::uint8_t a, std::uint8_t b) const {
    return static_cast<std::uint8_t>(a + b);
  }
};

struct AddIndex {
  WEFT_FN double operator()(std::int64_t index, float x) const {
    return static_cast<double>(index) + (0.5 * x);
  }
};

struct NegatedMaximum {
  WEFT_FN weft::tuple<int, int> operator()(std::int64_t index, int a, int b, int c) const {
    const auto negated = [](int x) { return static_cast<int>(0 - static_cast<unsigned>(x)); };
    return {weft::maximum(weft::maximum(negated(a), negated(b)), negated(c)),
            static_cast<int>(index)};
  }
};

struct Neighbours {
  WEFT_FN float operator()(int at, weft::Whole<float> values) const {
    return values[at] + (8 * values[at + 1]);
  }
};

struct Butterfly {
  WEFT_FN weft::tuple<float, float> operator()(float a, float b) const { return {a + b, a - b}; }
};

template <unsigned Traits = 0, class Function>
Form lambda_form(Function f, const char* name = "lambda") {
  return {name,
          [f](const Stream& stream, const Outputs& y, const Inputs& x, const Options& options) {
            weft::map(stream, marked<Traits>(y), marked<Traits>(x), f, options);
          },
          [f](const Device& device, const Outputs& y, const Inputs& x, const Options& options) {
            return weft::prepare_map(device, marked<Traits>(y), marked<Traits>(x), f, options);
          },
          [f](const Target& target, const Outputs& y, const Inputs& x, const Options& options) {
            return weft::plan_map(target, marked<Traits>(y), marked<Traits>(x), f, options);
          }};
}

template <class Function>
Form indexed_form(Function f) {
  return {"lambda",
          [f](const Stream& stream, const Outputs& y, const Inputs& x, const Options& options) {
            weft::map_indexed(stream, y, x, f, options);
          },
          [f](const Device& device, const Outputs& y, const Inputs& x, const Options& options) {
            return weft::prepare_map_indexed(device, y, x, f, options);
          },
          [f](const Target& target, const Outputs& y, const Inputs& x, const Options& options) {
            return weft::plan_map_indexed(target, y, x, f, options);
          }};
}

Form source_form(const char* entry, const char* source,
                 std::optional<DType> compute_type = std::nullopt) {
  const weft::JitMap map(entry, source);
  const auto typed = [compute_type](Options options) {
    options.compute_type = compute_type;
    return options;
  };
  return {"source",
          [=](const Stream& stream, const Outputs& y, const Inputs& x, const Options& options) {
            map(stream, y, x, typed(options));
          },
          [=](const Device& device, const Outputs& y, const Inputs& x, const Options& options) {
            return map.prepare(device, y, x, typed(options));
          },
          [=](const Target& target, const Outputs& y, const Inputs& x, const Options& options) {
            return map.plan(target, y, x, typed(options));
          }};
}

}  // namespace

Form copy_lambda(DType type) {
  const std::map<DType, Form> lambdas = {
      {DType::boolean, lambda_form(Copy<bool>{})},
      {DType::i32, lambda_form(Copy<int>{})},
      {DType::i64, lambda_form(Copy<std::int64_t>{})},
      {DType::u8, lambda_form(Copy<std::uint8_t>{})},
      {DType::u64, lambda_form(Copy<std::uint64_t>{})},
      {DType::bf16, lambda_form(Copy<weft::bf16>{})},
      {DType::f32, lambda_form(Copy<float>{})},
      {DType::f64, lambda_form(Copy<double>{})},
      {DType::c64, lambda_form(Copy<weft::complex<float>>{})},
      {DType::c128, lambda_form(Copy<weft::complex<double>>{})},
  };
  return lambdas.at(type);
}

Form copy_source() {
  return source_form("copy", "template <class T> T copy(T x) { return x; }");
}

std::vector<Form> combine_forms() {
  const float weight = 8;
  return {lambda_form([=] WEFT_FN(float a, float b) { return a + (weight * b); }),
          source_form("combine", "template <class T> T combine(T a, T b) { return a + 8 * b; }",
                      DType::f32)};
}

std::vector<Form> where_forms() {
  return {
      lambda_form([] WEFT_FN(bool condition, float a, float b) { return condition ? a : b; }),
      source_form("where", "template <class T> T where(bool c, T a, T b) { return c ? a : b; }")};
}

std::vector<Form> butterfly_forms() {
  return {lambda_form(Butterfly{}),
          source_form(
              "butterfly",
              "template <class T> void butterfly(T a, T b, T& s, T& d) { s = a + b; d = a - b; }",
              DType::f32)};
}

std::vector<Form> selecting_forms() {
  using weft::Value;
  static const std::vector<Form> forms = {
      lambda_form < weft::detail::has_selectors | weft::detail::has_lists > (Butterfly{}),
      lambda_form<weft::detail::may_have_either>(Butterfly{}, "general lambda"),
      butterfly_forms()[1], form_of("fusion", weft::Fusion([](const Value& a, const Value& b) {
                                      return std::pair{a + b, a - b};
                                    }))};
  return forms;
}

std::vector<Form> increment_forms() {
  return {lambda_form(Increment{}),
          source_form("increment", "template <class T> T increment(T x) { return x + 1; }")};
}

std::vector<Form> neighbour_forms() {
  return {lambda_form(Neighbours{}),
          source_form("f",
                      "template <class T> float f(int at, weft::Whole<T> v) { return v[at] + 8.f * "
                      "v[at + 1]; }")};
}

std::vector<Form> add_bytes_forms() {
  return {lambda_form(AddBytes{}),
          source_form("add", "template <class T> T add(T a, T b) { return a + b; }")};
}

Form indexed_lambda() {
  return indexed_form(AddIndex{});
}

Form negated_maximum_lambda() {
  return indexed_form(NegatedMaximum{});
}

}  // namespace test
