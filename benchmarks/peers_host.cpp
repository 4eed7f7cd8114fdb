#include <stdexcept>

#include "benchmarks/peers.hpp"

namespace bench {

void gpu_copy(const weft::Stream& /*stream*/, void* /*to*/, const void* /*from*/, std::size_t /*bytes*/) {
  throw std::logic_error("a HOST build has no GPU");
}

Runner cub_runner(std::string_view /*workload*/) {
  return nullptr;
}

}  // namespace bench
