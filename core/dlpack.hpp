// The numbers that DLPack 1.x gives to devices, dtypes and flags.
#pragma once

#include <array>

#include "weft/dtype.hpp"

namespace weft::detail::dlpack {

inline constexpr u32 major_version = 1;
inline constexpr u64 read_only = 1;
inline constexpr u64 is_copied = 2;

enum DeviceType : u8 {
  cpu = 1,
  cuda = 2,
  cuda_pinned = 3,
  rocm = 10,
  rocm_pinned = 11,
  cuda_managed = 13,
};

/// In the order of `DType`. The bits tell the rest.
inline constexpr std::array<u8, dtype_count> type_codes = {6, 0, 0, 0, 0, 1, 1,  1,  1,  2,
                                                           4, 2, 2, 5, 5, 5, 10, 12, 11, 13};

}  // namespace weft::detail::dlpack
