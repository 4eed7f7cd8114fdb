// Writes a kernel's arguments, whose layout the device headers define, byte by byte.
#pragma once

#include <cstring>

#include "kernels/common/row_access.hpp"
#include "pipeline/launcher.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail {

/// The most elements in one launch. It also keeps a grid under HIP's limit of 2^32 threads.
inline constexpr i64 max_launch_elements = i64{1} << 31;

template <class T>
void append_argument(std::byte*& cursor, const T& value) {
  std::memcpy(cursor, &value, sizeof(T));
  cursor += sizeof(T);
}

/// Describes an operand from its first element. A selector needs no plan.
inline OperandArgument argument_of(const ProblemOperand& operand, OperandPlan planned = {}) {
  if (operand.use == Use::selector) {
    return {{operand.payload[0], operand.payload[1]}, operand.selection, 0};
  }
  return {{operand.payload[0], operand.payload[1]},
          set_of(operand.dtype) | flag_of(planned.access) |
              (planned.non_temporal ? non_temporal_flag : 0) |
              (operand.is_packed ? packed_flag : 0),
          operand.selection};
}

/// What follows the header of a ReduceArguments, which reductions and row kernels both take.
struct ReduceBody {
  /// A kernel's step is so many `elements` along one of the problem's axes, or nothing for axis -1.
  struct Step {
    int axis = -1;
    i64 elements = 1;
    Divider extent{};
  };

  /// Is empty for a kernel that knows its accesses.
  std::span<const OperandPlan> accesses;
  /// The launch's first element along each of the problem's axes.
  Strides starts{};
  /// From one element of a vector to the next.
  Step lane;
  InlineVector<Step, max_rank + 2> axes;

  template <class Header>
  void write(const Header& header, const Problem& problem, KernelLaunch& launch) const {
    std::byte* cursor = launch.arguments.data();
    append_argument(cursor, header);
    write_from(cursor, problem, launch);
  }
  void write_from(std::byte* cursor, const Problem& problem, KernelLaunch& launch) const;
};

}  // namespace weft::detail
