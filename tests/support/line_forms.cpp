#include "tests/support/line_forms.hpp"

#include "tests/support/reductions.hpp"

namespace test {
namespace {

// clang-format off
WEFT_DEFINE_AND_QUOTE(chain_text,
  struct Chain {
    struct Total {
      unsigned scale;
      unsigned shift;
    };

    static WEFT_FN Total identity() { return {1, 0}; }
    static WEFT_FN Total map(unsigned a, unsigned b) { return {(2 * a) + 1, b}; }
    static WEFT_FN Total combine(Total x, Total y) {
      return {x.scale * y.scale, (y.scale * x.shift) + y.shift};
    }
    static WEFT_FN unsigned finish(Total total, long long count) {
      return total.shift + static_cast<unsigned>(count);
    }
  });

WEFT_DEFINE_AND_QUOTE(dot_text,
  struct Dot {
    static WEFT_FN float identity() { return 0; }
    static WEFT_FN float map(float a, float b) { return a * b; }
    static WEFT_FN float combine(float a, float b) { return a + b; }
    static WEFT_FN float finish(float total, long long count) {
      return total + (static_cast<float>(count) / 4);
    }
  });
// clang-format on

}  // namespace

std::vector<Form> chain_forms(weft::ScanAxis axis) {
  using weft::Inputs, weft::Options, weft::Outputs;
  static const weft::JitScan chain("Chain", chain_text);
  return {{"compiled",
           [=](const weft::Stream& stream, const Outputs& y, const Inputs& x, const Options& how) {
             weft::scan(stream, y, x, axis, Chain{}, how);
           },
           [=](const weft::Device& device, const Outputs& y, const Inputs& x, const Options& how) {
             return weft::prepare_scan(device, y, x, axis, Chain{}, how);
           },
           [=](const weft::Target& target, const Outputs& y, const Inputs& x, const Options& how) {
             return weft::plan_scan(target, y, x, axis, Chain{}, how);
           }},
          source_reducer(chain, axis)};
}

std::vector<Form> dot_forms(const weft::Segments& ranges) {
  static const weft::JitReduce dot("Dot", dot_text);
  return {compiled_reducer<Dot, weft::detail::has_selectors>(ranges), source_reducer(dot, ranges)};
}

}  // namespace test
