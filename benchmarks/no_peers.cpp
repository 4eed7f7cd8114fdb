#include "benchmarks/peers.hpp"

namespace bench {

Runner cub_runner(std::string_view /*workload*/) {
  return nullptr;
}

}  // namespace bench
