#include "benchmarks/native.hpp"
#include "benchmarks/timing.hpp"

void bench::gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes) {
  native::check(WEFT_NATIVE(MemcpyAsync)(to, from, bytes, WEFT_NATIVE(MemcpyDeviceToDevice),
                                         native::handle(stream)));
}
