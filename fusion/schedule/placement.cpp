#include "fusion/schedule/placement.hpp"

#include <algorithm>
#include <map>

#include "core/support/integers.hpp"

namespace weft::detail::fusion {

i64 place_by_lifetime(std::vector<Tenant>& tenants, i64 alignment) {
  std::vector<Tenant*> arrivals;
  arrivals.reserve(tenants.size());
  for (Tenant& tenant : tenants) {
    arrivals.push_back(&tenant);
  }
  std::ranges::stable_sort(arrivals, {}, &Tenant::first);

  // A place keeps the size of its first tenant. One is found by its last step, then by its size.
  std::multimap<int, std::pair<i64, i64>> taken;
  std::multimap<i64, i64> vacant;
  i64 end = 0;
  for (Tenant* tenant : arrivals) {
    while (!taken.empty() && taken.begin()->first < tenant->first) {
      vacant.insert(taken.extract(taken.begin()).mapped());
    }
    std::pair<i64, i64> place{round_up(tenant->bytes, alignment), end};
    if (const auto found = vacant.lower_bound(place.first); found != vacant.end()) {
      place = *found;
      vacant.erase(found);
    } else {
      end += place.first;
    }
    tenant->offset = place.second;
    taken.emplace(tenant->last, place);
  }
  return end;
}

}  // namespace weft::detail::fusion
