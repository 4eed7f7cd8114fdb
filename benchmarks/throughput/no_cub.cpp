#include "benchmarks/throughput/cub_runner.hpp"

namespace bench {

Runner cub_runner(std::string_view /*workload*/) {
  return nullptr;
}

}  // namespace bench
