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

void reduce_partially(const weft::Stream& stream, const weft::View& y, const weft::View& x) {
  weft::reduce(stream, weft::out(y), weft::in(x), weft::all_axes, Partial{});
}
