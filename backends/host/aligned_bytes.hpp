#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>

#include "weft/device/reduce/loops.hpp"

namespace weft::detail::host {

inline constexpr i64 cache_line_bytes = 64;

/// Memory that starts at a cache line, is aligned for any accumulator, and is not cleared.
class AlignedBytes {
 public:
  explicit AlignedBytes(i64 bytes)
      : data_(static_cast<std::byte*>(::operator new(bytes, alignment))) {}

  std::byte* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t alignment{
      std::max<i64>(cache_line_bytes, max_accumulator_alignment)};

  struct Delete {
    void operator()(std::byte* memory) const { ::operator delete(memory, alignment); }
  };

  std::unique_ptr<std::byte, Delete> data_;
};

}  // namespace weft::detail::host
