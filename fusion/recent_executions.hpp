// A fusion's executions for the sets of layouts that it has seen last.
#pragma once

#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/support/integers.hpp"
#include "fusion/execution.hpp"

namespace weft::detail::fusion {

class RecentExecutions {
 public:
  /// Returns null if there is none for this key. It allocates nothing.
  std::shared_ptr<const Execution> find(std::span<const i64> key) const {
    const auto [first, end] = by_hash_.equal_range(hash_of(key));
    const auto found = std::find_if(
        first, end, [&](const auto& one) { return std::ranges::equal(one.second->key, key); });
    return found == end ? nullptr : found->second->execution;
  }

  void add(std::span<const i64> key, std::shared_ptr<const Execution> execution) {
    if (entries_.size() == capacity) {
      const auto [first, end] = by_hash_.equal_range(hash_of(entries_.front().key));
      by_hash_.erase(std::find_if(
          first, end, [&](const auto& one) { return one.second == &entries_.front(); }));
      entries_.pop_front();
    }
    entries_.push_back({{key.begin(), key.end()}, std::move(execution)});
    by_hash_.emplace(hash_of(key), &entries_.back());
  }

 private:
  /// Merging takes milliseconds, so there is room for each of a server's numbers of tokens.
  static constexpr std::size_t capacity = 4096;

  struct Entry {
    std::vector<i64> key;
    std::shared_ptr<const Execution> execution;
  };

  /// From the oldest.
  std::deque<Entry> entries_;
  std::unordered_multimap<u64, const Entry*> by_hash_;
};

}  // namespace weft::detail::fusion
