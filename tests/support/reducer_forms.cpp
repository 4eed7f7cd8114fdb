#include "tests/support/reductions.hpp"

namespace test {
namespace {

// clang-format off
WEFT_DEFINE_AND_QUOTE(moments_text,
  struct Moments {
    struct Total {
      double products;
      long long weighted;
    };

    static WEFT_FN Total identity() { return {0, 0}; }
    static WEFT_FN Total map(float a, float b, float /*scale*/, weft::Index index) {
      return {a * b, static_cast<long long>(a) * index};
    }
    static WEFT_FN Total combine(Total a, Total b) {
      return {a.products + b.products, a.weighted + b.weighted};
    }
    static WEFT_FN weft::tuple<double, long long> finish(Total total, long long count, float scale) {
      return {total.products * scale, total.weighted + count};
    }
  });
// clang-format on

}  // namespace

std::vector<Form> sum_forms(const weft::Axes& axes) {
  static const weft::JitReduce sum("sum");
  return {compiled_reducer<weft::Sum<float>, weft::detail::has_lists>(axes),
          source_reducer(sum, axes)};
}

std::vector<Form> argmax_forms(const weft::Axes& axes) {
  static const weft::JitReduce argmax("argmax");
  return {compiled_reducer<weft::ArgMax<float>>(axes), source_reducer(argmax, axes)};
}

std::vector<Form> var_mean_forms(const weft::Axes& axes) {
  static const weft::JitReduce var_mean("var_mean");
  return {compiled_reducer<weft::VarMean<float>>(axes), source_reducer(var_mean, axes)};
}

std::vector<Form> moment_forms(const weft::Axes& axes) {
  static const weft::JitReduce moments("Moments", moments_text);
  return {compiled_reducer<Moments, weft::detail::may_have_either>(axes),
          source_reducer(moments, axes)};
}

}  // namespace test
