#include "benchmarks/harness/timing.hpp"

#include <algorithm>

#include "core/support/text.hpp"

namespace bench {

std::string summarise_shares(std::vector<double> shares, double aim) {
  std::ranges::sort(shares);
  return weft::detail::text_of(
      "median {:.3f}, least {:.3f}, {} of {} under {}", examples::median(shares), shares[0],
      std::ranges::lower_bound(shares, aim) - shares.begin(), shares.size(), aim);
}

}  // namespace bench
