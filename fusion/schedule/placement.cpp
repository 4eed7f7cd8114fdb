#include "fusion/schedule/placement.hpp"

#include <algorithm>
#include <map>

#include "core/support/integers.hpp"

namespace weft::detail::fusion {

i64 place_by_lifetime(std::vector<Placed>& blocks, i64 alignment) {
  std::vector<Placed*> arrivals;
  arrivals.reserve(blocks.size());
  for (Placed& block : blocks) {
    arrivals.push_back(&block);
  }
  std::ranges::stable_sort(arrivals, {}, &Placed::first);

  // A place keeps the size of its first block. One is found by its last step, then by its size.
  std::multimap<int, std::pair<i64, i64>> taken;
  std::multimap<i64, i64> vacant;
  i64 end = 0;
  for (Placed* block : arrivals) {
    while (!taken.empty() && taken.begin()->first < block->first) {
      vacant.insert(taken.extract(taken.begin()).mapped());
    }
    std::pair<i64, i64> place{round_up(block->bytes, alignment), end};
    if (const auto found = vacant.lower_bound(place.first); found != vacant.end()) {
      place = *found;
      vacant.erase(found);
    } else {
      end += place.first;
    }
    block->offset = place.second;
    taken.emplace(block->last, place);
  }
  return end;
}

}  // namespace weft::detail::fusion
