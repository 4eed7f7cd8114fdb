// A user's shared library that holds weft. It instantiates none of weft's templates, so any of
// weft's symbols that it exports has come from the static library.
#include <weft/weft.hpp>

extern "C" __attribute__((visibility("default"))) int plugin_gpu_count() {
  return weft::Device::gpu_count();
}
