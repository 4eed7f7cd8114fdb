// Each macro adds a mistake. The first error must say what it is, and no false one may follow.
#include "weft/weft.hpp"

struct Partial {
  static float identity() { return 0; }
  static float map(float value) { return value; }
#ifndef WEFT_LEAVE_OUT_COMBINE
  static float combine(float a, float b) { return a + b; }
#endif
  static float finish(float total, long long /*count*/) { return total; }
};

// NOLINTNEXTLINE(bugprone-exception-escape): it is never run.
int main() {
  weft::reduce(weft::Stream(weft::Device::host()), weft::out(), weft::in(), weft::all_axes,
               Partial{});
#ifdef WEFT_PASS_A_VECTOR
  weft::out(std::vector<float>(4));
#endif
#ifdef WEFT_MISSPELL_IN_A_FUSION
  const weft::Fusion plain([](weft::Value x) { return x.misspelt(); });
  const weft::Fusion generic([](auto x) { return (2 * x).misspelt(); });
#endif
#ifdef WEFT_TAKE_A_FLOAT_IN_A_FUSION
  const weft::Fusion halved([](float x) { return x / 2; });
#endif
}
