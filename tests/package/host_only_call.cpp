// Must not compile for a GPU. Without weft's flags, nvcc would warn and build an empty kernel.
#include <weft/weft.hpp>

// NOLINTBEGIN(misc-use-internal-linkage): the compiler must not drop them as unused.
float only_on_the_host(float x);

void call(const weft::Stream& stream, const weft::View& x) {
  weft::map(stream, weft::out(x), weft::in(x), [] WEFT_FN(float v) { return only_on_the_host(v); });
}
// NOLINTEND(misc-use-internal-linkage)
