#include "kernels/lines/work.hpp"

#include "kernels/lines/scan.hpp"
#include "kernels/lines/segments.hpp"

namespace weft::detail {

template <>
WorkPointer LineProvider::bind_kernel(const Request& request) const {
  return request.axes.offsets ? request.make<SegmentWork>(*this, request)
                              : request.make<ScanWork>(*this, request);
}

i64 positions_in(const Pieces::Box& box) {
  i64 size = 1;
  for (const i64 extent : box.extents) {
    size *= extent;
  }
  return size;
}

int LineWork::rank_capacity() const {
  return walk().prebuilt != nullptr ? walk().prebuilt->rank
                                    : reduce_rank_capacity(problem().operands.size(), 0);
}

Pieces LineWork::items(i64 room) const {
  const int line_rank = problem().line_rank;
  if (line_rank >= rank_capacity()) {
    refuse(name(),
           "its indices have {} axes that do not merge, which is too many for so many operands",
           line_rank);
  }
  Extents kept;
  for (int axis = line_rank; axis < problem().rank; ++axis) {
    kept.push_back(problem().extents[axis] / (axis == line_rank ? walk().lanes() : 1));
  }
  return {kept, rank_capacity() - line_rank, std::min(room, forced().launch_room)};
}

ReduceBody LineWork::body_for(const Pieces::Box& box, Grid grid, LineHeader& header) const {
  const int line_rank = problem().line_rank;
  header.reduced_rank = line_rank;
  header.rank = std::min(problem().rank, rank_capacity());
  header.dependence = dependence_of(grid.dependent, grid.blocks);
  header.wave_size = target().wave_size;
  header.items = static_cast<u32>(positions_in(box));
  header.length = problem().length;
  ReduceBody body{
      {walk().operands.begin(), walk().operands.end()}, {}, {walk().lane_axis(problem())}, {}};
  for (int axis = 0; axis < problem().rank; ++axis) {
    const int kept = axis - line_rank;
    const i64 step = kept == 0 ? walk().lanes() : 1;
    body.starts[axis] = kept < 0 ? 0 : box.starts[kept] * step;
    // The last axis of a line is never divided by, and may be too long for that.
    const i64 extent = kept >= 0 ? box.extents[kept]
                                 : (kept == -1 ? 1 : std::max<i64>(problem().extents[axis], 1));
    if (axis < header.rank) {
      body.axes.push_back(ReduceBody::Step{axis, step, Divider::by(static_cast<u32>(extent))});
    }
  }
  return body;
}

void LineWork::start(const Launcher& launcher, std::byte* workspace) const {
  if (on_cpu()) {
    run_on_cpu();
    return;
  }
  Launches launches{&launcher, {workspace, workspace_bytes()}};
  launch_all(launches);
}

void LineWork::describe(const Caption& caption, PlanFacts& facts) const {
  facts.explanation += text_of("{} on {}: {}, in shape {}\n", title(caption), target().architecture,
                               summary(), to_text(problem().shape));
  if (is_empty()) {
    return;
  }
  for (int i = 0; i < problem().values(); ++i) {
    const ProblemOperand& operand = problem().operands[i];
    if (operand.position >= 0 && (caption.labels.empty() || i < std::ssize(caption.labels))) {
      facts.explanation += caption.line_for(
          problem(), operand, on_cpu() ? "" : explain_access(operand.dtype, walk().operands[i]));
    }
  }
  Launches launches{nullptr, {}, on_cpu() ? 1 : 0};
  if (!on_cpu()) {
    launch_all(launches);
    facts.explanation += text_of("  kernel: {}\n  launches: {}\n  workspace: {} bytes\n",
                                 explain_threads(), launches.count, workspace_bytes());
  }
  facts.add_kernel(*this, launches.count, source());
  facts.add_bytes(caption);
}

}  // namespace weft::detail
