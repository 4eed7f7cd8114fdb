#include "kernels/map/explain.hpp"

#include <algorithm>

#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "kernels/map/launches.hpp"

namespace weft::detail {
namespace {

std::string explain_contiguous(const Problem& problem, const ProblemOperand& operand,
                               OperandPlan planned, RowCut cut) {
  const int size = size_of(operand.dtype);
  const int alignment = row_alignment(problem, operand, cut);
  const std::string reason =
      alignment < std::min(widest_access, cut.vector * size)
          ? text_of("rows are aligned to only {}", counted(alignment, "byte"))
          : "contiguous and aligned";
  if (planned.access_bytes <= size && planned.access_bytes < widest_access) {
    return text_of("one element at a time: {}", reason);
  }
  return text_of("vectorised, {} bytes ({}) an access: {}", planned.access_bytes,
                 counted(planned.access_bytes / size, "element"), reason);
}

std::string explain_access(const Problem& problem, OperandPlan planned, RowCut cut,
                           const ProblemOperand& operand, bool on_cpu) {
  if (is_contiguous(operand) && cut.spreads) {
    return "one element at a time, from each part of a row: several operands are misaligned";
  }
  if (is_contiguous(operand)) {
    return on_cpu ? "vectorised: contiguous" : explain_contiguous(problem, operand, planned, cut);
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

std::string explain_row_kernel(const Problem& problem, const MapPlan& plan, const Target& target) {
  const i64 launches = MapLaunches(problem, plan).count();
  std::string text = text_of(
      "  kernel: {} a vector, {} a thread, {} threads a block, wave size {}\n"
      "  indexing: {}-bit offsets, {} {}\n",
      counted(plan.cut.vector, "element"), counted(plan.slots_per_thread, "vector"),
      plan.block_threads, target.wave_size, plan.wide_offsets ? 64 : 32, launches,
      launches == 1 ? "launch" : "launches");
  if (plan.cut.singles) {
    text += "  one element at a time: an index or a mask changes along a row\n";
  } else if (plan.cut.peels) {
    text +=
        "  peeled: vectors start where output 0 is aligned, with a thread for each element at "
        "either end\n";
  } else if (const i64 tail = problem.extents[0] % plan.cut.vector; tail != 0) {
    text +=
        text_of("  tail: {} at the end of a row, a thread for each\n", counted(tail, "element"));
  }
  return text;
}

/// As the user sees axes: the outermost first.
std::string text_of_extents(const std::array<i64, max_rank>& extents, int rank) {
  Dims outermost_first;
  for (int axis = rank - 1; axis >= 0; --axis) {
    outermost_first.push_back(extents[axis]);
  }
  return to_text(outermost_first);
}

std::string explain_tile_kernel(const Problem& problem, const TilePlan& tiles, int block_threads,
                                const Target& target) {
  return text_of(
      "  kernel: {} of {} in {} bytes of shared memory, {} threads a block, wave size {}\n"
      "  tiled since rows are short, or not adjacent and aligned in every operand\n",
      counted(tiles.tiles, "tile"), text_of_extents(tiles.extents, problem.rank),
      tiles.shared_bytes, block_threads, target.wave_size);
}

std::string explain_staging(const Problem& problem, const TilePlan& tiles, int index) {
  const int group = tiles.copies.group_of[index];
  if (const int leader = tiles.copies.groups[group].leader; leader != index) {
    return text_of("tiled, in one copy with {}", problem.operands[leader].label());
  }
  const Staging& staging = tiles.stagings[group];
  return text_of("tiled, {} an access, in runs of {}{}", counted(staging.unit, "byte"),
                 counted(staging.run_bytes[0], "byte"),
                 staging.has_edges ? " that are not aligned" : "");
}

std::string explain_kernel(const Problem& problem, const MapPlan& plan, const Target& target) {
  if (target.vendor == Vendor::cpu) {
    return "  kernel: a loop over blocks of rows, on OpenMP's threads\n";
  }
  std::string text = plan.tiles
                         ? explain_tile_kernel(problem, *plan.tiles, plan.block_threads, target)
                         : explain_row_kernel(problem, plan, target);
  if (plan.prebuilt != nullptr && plan.prebuilt->is_general) {
    text +=
        "  the lambda's general kernel runs, since no fast one serves these operands; "
        "map<T>(...) adds a dtype, and an Outputs or Inputs hides indices, masks and lists\n";
  }
  return text;
}

std::string explain_operand(const Problem& problem, const MapPlan& plan, int index, bool on_cpu) {
  if (!plan.tiles) {
    return explain_access(problem, plan.operands[index], plan.cut, problem.operands[index],
                          on_cpu) +
           (plan.operands[index].non_temporal ? "; non-temporal" : "");
  }
  const ProblemOperand& operand = problem.operands[index];
  return operand.is_tensor()
             ? explain_staging(problem, *plan.tiles, index)
             : explain_access(problem, {plan.tiles->access(problem, index), 0}, {}, operand, false);
}

const char* explain_selection(const Problem& problem, const ProblemOperand& operand) {
  if (mover_of(problem, operand) != nullptr) {
    return operand.use == Use::output ? "scattered, " : "gathered, ";
  }
  return operand.selection != 0 ? "written where selected, " : "";
}

}  // namespace

std::string explain_map(std::string_view function, const Problem& problem, const MapPlan& plan,
                        const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  std::string text =
      text_of("{} on {}: shape {}, walked as {}\n", function, target.architecture,
              to_text(problem.shape), text_of_extents(problem.extents, problem.rank));
  if (problem.count == 0) {
    return text + "  there are no elements, so nothing runs\n";
  }
  text += explain_kernel(problem, plan, target);
  for (int i = 0; i < problem.values(); ++i) {
    text += text_of("  {}: {}, {}{}\n", problem.operands[i].label(), problem.operands[i].dtype,
                    explain_selection(problem, problem.operands[i]),
                    explain_operand(problem, plan, i, on_cpu));
  }
  return text + text_of("  bytes moved: {}\n", bytes_moved(problem));
}

}  // namespace weft::detail
