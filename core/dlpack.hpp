// The numbers that DLPack 1.x gives to devices and flags. Those of dtypes are in `WEFT_DTYPES`.
#pragma once

#include "weft/device/vendors/traits.hpp"

namespace weft::detail::dlpack {

inline constexpr u32 major_version = 1;
inline constexpr u64 read_only = 1;
inline constexpr u64 is_copied = 2;
/// Each element of under 8 bits has a byte of its own.
inline constexpr u64 is_padded = 4;

enum DeviceType : u8 {
  cpu = 1,
  cuda = 2,
  cuda_pinned = 3,
  rocm = 10,
  rocm_pinned = 11,
  cuda_managed = 13,
};

}  // namespace weft::detail::dlpack
