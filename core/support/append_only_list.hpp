#pragma once

#include <atomic>
#include <utility>

#include "core/support/pinned.hpp"

namespace weft::detail {

/// A list that any thread may search or add to with no lock, so a compile never blocks a launch.
template <class T>
class AppendOnlyList : Pinned {
 public:
  ~AppendOnlyList() {
    for (const Node* node = head_.load(); node != nullptr;) {
      delete std::exchange(node, node->next);
    }
  }

  template <class Predicate>
  const T* find(Predicate matches) const {
    for (const Node* node = head_.load(std::memory_order_acquire); node != nullptr;
         node = node->next) {
      if (matches(node->value)) {
        return &node->value;
      }
    }
    return nullptr;
  }

  const T& add(T value) {
    auto* node = new Node{std::move(value), head_.load()};
    while (!head_.compare_exchange_weak(node->next, node)) {
    }
    return node->value;
  }

 private:
  struct Node {
    T value;
    const Node* next;
  };

  std::atomic<const Node*> head_{nullptr};
};

}  // namespace weft::detail
