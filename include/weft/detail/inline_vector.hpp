#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

namespace weft::detail {

/// A vector of bounded size that never allocates, and touches only the elements in use. Callers
/// check the bound, where they can name the limit that was passed.
template <class T, int Capacity>
class InlineVector {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  // NOLINTNEXTLINE(modernize-use-equals-default): that would be deleted, or fill the storage.
  InlineVector() {}
  InlineVector(const InlineVector& other) { *this = other; }
  InlineVector& operator=(const InlineVector& other) {
    if (this != &other) {
      clear();
      for (const T& item : other) {
        push_back(item);
      }
    }
    return *this;
  }
  ~InlineVector() { clear(); }

  template <class... Arguments>
  T& push_back(Arguments&&... arguments) {
    return *std::construct_at(items_ + size_++, std::forward<Arguments>(arguments)...);
  }
  void erase(int index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    std::destroy_at(items_ + --size_);
  }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](int index) { return items_[index]; }
  const T& operator[](int index) const { return items_[index]; }
  T* begin() { return items_; }
  T* end() { return items_ + size_; }
  const T* begin() const { return items_; }
  const T* end() const { return items_ + size_; }

  friend bool operator==(const InlineVector& a, const InlineVector& b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

 private:
  int size_ = 0;
  union {
    T items_[Capacity];  // NOLINT(readability-identifier-naming): private, through the union.
  };
};

}  // namespace weft::detail
