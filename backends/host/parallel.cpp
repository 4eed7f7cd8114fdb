#include "backends/host/parallel.hpp"

#include <unistd.h>

namespace weft::detail::host {

int available_threads() {
  static const pid_t pool_owner = getpid();
  return getpid() == pool_owner ? omp_get_max_threads() : 1;
}

}  // namespace weft::detail::host
