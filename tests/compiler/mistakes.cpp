// This must not compile with WEFT_LEAVE_OUT_COMBINE, and the first error must say why.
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
}
