// How a nest reaches memory on the CPU: by plain accesses, which the compiler can vectorise.
#pragma once

#include "weft/device/nest/common.hpp"

namespace weft::detail {

template <class T>
WEFT_INLINE T* elements_at(u64 address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr)
}

template <class Stored, class T>
WEFT_INLINE T read_element(u64 address, i64 offset) {
  return weft::cast<T>(from_memory<Stored>(elements_at<const InMemory<Stored>>(address)[offset]));
}

template <class Stored, class T>
WEFT_INLINE void write_element(u64 address, i64 offset, T value) {
  elements_at<Stored>(address)[offset] = weft::cast<Stored>(value);
}

/// Combines totals in halves, which vectorises and keeps the chains of roundings short.
template <class Body, class Total>
WEFT_INLINE Total fold_totals(const Body& body, Total* totals, int count) {
  while (count > 1) {
    const int half = count / 2;
    count -= half;
    WEFT_INDEPENDENT_TURNS
    for (int i = 0; i < half; ++i) {
      totals[i] = body.combine(totals[i], totals[count + i]);
    }
  }
  return totals[0];
}

}  // namespace weft::detail
