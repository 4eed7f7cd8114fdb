#include "kernels/map/plan.hpp"

#include <algorithm>

#include "core/selectors.hpp"
#include "core/support/errors.hpp"
#include "kernels/map/launches.hpp"

namespace weft::detail {
namespace {

/// Returns an operand's access to global memory, and the reason for it.
std::string explain_in_row(const Problem& problem, const ProblemOperand& operand,
                           OperandPlan planned, RowCut cut) {
  const std::string text = explain_access(operand.dtype, planned);
  const int size = size_of(operand.dtype);
  if (!is_contiguous(operand)) {
    return planned.access != Access::strided
               ? text
               : text_of("strided: {} elements apart along a row", operand.strides[0] / size);
  }
  if (cut.spreads) {
    return text + ", spread over the row: several operands are misaligned";
  }
  const int alignment = row_alignment(problem, operand, cut);
  return alignment < std::min(widest_access, cut.vector * size)
             ? text_of("{}: rows are aligned to only {}", text, counted(alignment, "byte"))
             : text + ": contiguous and aligned";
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

std::string explain_tile_kernel(const Problem& problem, const TilePlan& tiles, int block_threads,
                                const Target& target) {
  return text_of(
      "  kernel: {} of {} in {} bytes of shared memory, {} threads a block, wave size {}\n"
      "  tiled since rows are short, or not adjacent and aligned in every operand\n",
      counted(tiles.tiles, "tile"), text_of_extents(std::span(tiles.extents).first(problem.rank)),
      tiles.shared_bytes, block_threads, target.wave_size);
}

std::string explain_staging(const Caption& caption, const Problem& problem, const TilePlan& tiles,
                            int index) {
  const int group = tiles.copies.group_of[index];
  if (const int leader = tiles.copies.groups[group].leader; leader != index) {
    return text_of("tiled, in one copy with {}",
                   caption.label_of(problem, problem.operands[leader]));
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

std::string explain_operand(const Caption& caption, const Problem& problem, const MapPlan& plan,
                            int index, bool on_cpu) {
  const ProblemOperand& operand = problem.operands[index];
  if (!operand.is_tensor()) {
    return explain_access(operand.dtype, access_without_memory(operand));
  }
  if (operand.is_packed) {
    return is_contiguous(operand) ? "packed: contiguous" : "packed: one element at a time";
  }
  if (on_cpu && is_contiguous(operand)) {
    return "vectorised: contiguous";
  }
  return plan.tiles ? explain_staging(caption, problem, *plan.tiles, index)
                    : explain_in_row(problem, operand, plan.operands[index], plan.cut);
}

const char* explain_selection(const Problem& problem, const ProblemOperand& operand) {
  if (mover_of(problem, operand) != nullptr) {
    return operand.use == Use::output ? "scattered, " : "gathered, ";
  }
  return operand.selection != 0 ? "written where selected, " : "";
}

}  // namespace

std::string explain_map(std::string_view title, const Caption& caption, const Problem& problem,
                        const MapPlan& plan, const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  std::string text = text_of("{} on {}: shape {}, walked as {}\n", title, target.architecture,
                             to_text(problem.shape),
                             text_of_extents(std::span(problem.extents).first(problem.rank)));
  if (problem.count == 0) {
    return text + "  there are no elements, so nothing runs\n";
  }
  text += explain_kernel(problem, plan, target);
  for (int i = 0; i < problem.values(); ++i) {
    text += caption.line_for(problem, problem.operands[i],
                             explain_selection(problem, problem.operands[i]) +
                                 explain_operand(caption, problem, plan, i, on_cpu));
  }
  return text;
}

}  // namespace weft::detail
