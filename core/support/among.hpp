#pragma once

#include <algorithm>
#include <initializer_list>
#include <type_traits>

namespace weft::detail {

template <class T>
constexpr bool is_among(T item, std::initializer_list<std::type_identity_t<T>> candidates) {
  return std::ranges::find(candidates, item) != candidates.end();
}

}  // namespace weft::detail
