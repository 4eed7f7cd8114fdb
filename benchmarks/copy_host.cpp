#include <stdexcept>

#include "benchmarks/timing.hpp"

void bench::gpu_copy(const weft::Stream& /*stream*/, void* /*to*/, const void* /*from*/,
                     std::size_t /*bytes*/) {
  throw std::logic_error("a HOST build has no GPU");
}
