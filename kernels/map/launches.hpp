// Cuts a GPU map into launches and writes each one's arguments. One launch is the rule. More are
// needed past 2^31 elements, since coordinates are 32-bit, past the reach of the kernel's offsets,
// and past the axes that fit in 4,096 bytes.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>

#include "kernels/map/plan.hpp"

namespace weft::detail {

/// Also keeps a grid within HIP's limit of fewer than 2^32 threads.
inline constexpr i64 max_launch_elements = i64{1} << 31;

struct KernelLaunch {
  Grid grid;
  /// Of `arguments`. Not set for tiles.
  std::ptrdiff_t used_bytes;
  /// The first parameter of the plan's kernel.
  alignas(16) std::array<std::byte, max_argument_bytes> arguments;
};

template <class T>
void append_argument(std::byte*& cursor, const T& value) {
  std::memcpy(cursor, &value, sizeof(T));
  cursor += sizeof(T);
}

/// At the operand's first element. A selector needs no plan.
inline OperandArgument argument_of(const ProblemOperand& operand, OperandPlan planned = {}) {
  if (operand.use == Use::selector) {
    return {{operand.payload[0], operand.payload[1]}, operand.selection, 0};
  }
  return {{operand.payload[0], operand.payload[1]},
          set_of(operand.dtype) | flag_of(planned.access) |
              (planned.non_temporal ? non_temporal_flag : 0),
          operand.selection};
}

class MapLaunches {
 public:
  MapLaunches(const Problem& problem, const MapPlan& plan);

  i64 count() const { return count_; }
  void write(i64 index, KernelLaunch& launch) const;

 private:
  int kernel_operands() const { return problem_.values() + plan_.selectors; }
  void cut_for_narrow_offsets();
  void write_piece(i64 index, KernelLaunch& launch) const;
  void write_axis(std::byte* place, int axis, u32 extent) const;

  const Problem& problem_;
  const MapPlan& plan_;
  /// The extent of one launch along each axis.
  std::array<i64, max_rank> piece_;
  i64 count_;
};

/// The same launch with other payloads, for a kernel whose OperandArguments follow its header.
void copy_launch(const KernelLaunch& from, std::size_t header_bytes,
                 std::span<const Payload> payloads, KernelLaunch& to);

}  // namespace weft::detail
