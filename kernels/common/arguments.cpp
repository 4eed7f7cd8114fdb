#include "kernels/common/arguments.hpp"

#include <cstddef>
#include <utility>

namespace weft::detail {

// These stand here, and not beside the flags, so that they cost a kernel's compile nothing.
static_assert(static_cast<int>(Access::index) + 1 == access_bits, "each access needs one bit");
static_assert((all_dtypes & ((((1U << access_bits) - 1) << first_access_bit) | non_temporal_flag |
                             packed_flag)) == 0,
              "the flags of the dtypes meet those of the accesses");

using ReduceSample = ReduceArguments<3, 2>;
static_assert(offsetof(ReduceSample, operands) == sizeof(ReduceHeader));
static_assert(sizeof(ReduceSample::Axis) == axis_bytes(3, true));

void ReduceBody::write_from(std::byte* cursor, const Problem& problem, KernelLaunch& launch) const {
  for (int i = 0; i < problem.operands.size(); ++i) {
    const ProblemOperand& operand = problem.operands[i];
    OperandArgument argument =
        argument_of(operand, i < std::ssize(accesses) ? accesses[i] : OperandPlan{});
    for (int axis = 0; axis < problem.rank; ++axis) {
      argument.payload[0] += starts[axis] * operand.strides[axis];
    }
    append_argument(cursor, argument);
  }
  const auto append_strides = [&](std::byte*& place, const Step& step) {
    for (const ProblemOperand& operand : problem.operands) {
      append_argument(place, step.axis < 0 ? 0 : operand.strides[step.axis] * step.elements);
    }
  };
  append_strides(cursor, lane);
  for (const Step& step : axes) {
    std::byte* place = std::exchange(cursor, cursor + axis_bytes(problem.operands.size(), true));
    append_strides(place, step);
    append_argument(place, step.extent);
  }
  launch.used_bytes = cursor - launch.arguments.data();
}

}  // namespace weft::detail
