#include "core/explain.hpp"

#include <algorithm>

#include "core/errors.hpp"
#include "core/map_launches.hpp"

namespace weft::detail {
namespace {

std::string explain_contiguous(const MapProblem& problem, const MapOperand& operand,
                               OperandPlan planned, int vector) {
  const int size = size_of(operand.dtype);
  const int alignment = row_alignment(problem, operand);
  const std::string reason =
      alignment < std::min(widest_access, vector * size)
          ? text_of("rows are aligned to only {}", counted(alignment, "byte"))
          : "contiguous and aligned";
  if (planned.access_bytes <= size && planned.access_bytes < widest_access) {
    return text_of("one element at a time: {}", reason);
  }
  return text_of("vectorised, {} bytes ({}) an access: {}", planned.access_bytes,
                 counted(planned.access_bytes / size, "element"), reason);
}

std::string explain_access(const MapProblem& problem, const MapPlan& plan, int index, bool on_cpu) {
  const MapOperand& operand = problem.operands[index];
  const OperandPlan planned = plan.operands[index];
  if (is_contiguous(operand)) {
    return on_cpu ? "vectorised: contiguous"
                  : explain_contiguous(problem, operand, planned, plan.vector);
  }
  switch (planned.access) {
    case Access::scalar:
      return "scalar, passed by value";
    case Access::index:
      return "computed";
    case Access::broadcast:
      return "broadcast: constant along a row";
    default:
      return text_of("strided: {} elements apart along a row",
                     operand.strides[0] / size_of(operand.dtype));
  }
}

std::string explain_gpu_kernel(const MapProblem& problem, const MapPlan& plan,
                               const Target& target) {
  const i64 launches = MapLaunches(problem, plan).count();
  std::string text = text_of(
      "  kernel: {} a vector, {} a thread, {} threads a block, wave size {}\n"
      "  indexing: {}-bit offsets, {} {}\n",
      counted(plan.vector, "element"), counted(plan.slots_per_thread, "vector"), plan.block_threads,
      target.wave_size, plan.wide_offsets ? 64 : 32, launches,
      launches == 1 ? "launch" : "launches");
  if (const i64 tail = problem.extents[0] % plan.vector; tail != 0) {
    text +=
        text_of("  tail: {} at the end of a row, a thread for each\n", counted(tail, "element"));
  }
  if (plan.lambda_kernel != nullptr && plan.lambda_kernel->is_general) {
    text +=
        "  the lambda's general kernel runs, since no fast one serves these dtypes or strides; "
        "map<T>(...) adds a dtype\n";
  }
  return text;
}

}  // namespace

std::string explain_map(std::string_view function, const MapProblem& problem, const MapPlan& plan,
                        const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  Dims walked;
  for (int axis = problem.rank - 1; axis >= 0; --axis) {
    walked.push_back(problem.extents[axis]);
  }
  std::string text = text_of("{} on {}: shape {}, walked as {}\n", function, target.architecture,
                             to_text(problem.shape), to_text(walked));
  if (problem.count == 0) {
    return text + "  there are no elements, so nothing runs\n";
  }
  text += on_cpu ? "  kernel: a loop over blocks of rows, on OpenMP's threads\n"
                 : explain_gpu_kernel(problem, plan, target);
  for (int i = 0; i < problem.operands.size(); ++i) {
    text += text_of("  {}: {}, {}{}\n", problem.operands[i].label(), problem.operands[i].dtype,
                    explain_access(problem, plan, i, on_cpu),
                    plan.operands[i].non_temporal ? "; non-temporal" : "");
  }
  return text + text_of("  bytes moved: {}\n", bytes_moved(problem));
}

}  // namespace weft::detail
