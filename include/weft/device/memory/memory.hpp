// The two memories that a kernel's operands can be in, behind one interface.
#pragma once

#include "weft/device/vendors/vendor.hpp"

namespace weft::detail {

struct GlobalMemory {
  using Address = u64;
  using Stride = i64;

  template <int Bytes, bool NonTemporal = false>
  static WEFT_DEVICE void load(Address address, u32* words) {
    load_global<Bytes, NonTemporal>(address, words);
  }
  template <int Bytes, bool NonTemporal = false>
  static WEFT_DEVICE void store(Address address, const u32* words) {
    store_global<Bytes, NonTemporal>(address, words);
  }
};

struct SharedMemory {
  using Address = u32;
  using Stride = i32;

  template <int Bytes, bool NonTemporal = false>
  static WEFT_DEVICE void load(Address address, u32* words) {
    load_shared<Bytes>(address, words);
  }
  template <int Bytes, bool NonTemporal = false>
  static WEFT_DEVICE void store(Address address, const u32* words) {
    store_shared<Bytes>(address, words);
  }
};

}  // namespace weft::detail
