#include "kernels/lines/segments.hpp"

#include <mutex>

#include "backends/host/parallel.hpp"
#include "core/internal.hpp"
#include "kernels/lines/cpu_blocks.hpp"
#include "weft/device/lines/integers.hpp"

namespace weft::detail {
namespace {

/// A team gives each of its threads about so many elements of the average segment.
constexpr i64 elements_per_rank = 16;
/// ShortSegments takes segments of up to this average length, where they are many enough to give
/// each compute unit three blocks. Fewer must be shorter.
constexpr i64 longest_short_average = 192;
/// A wave's thread takes so many elements or lower nodes of one node.
constexpr i64 node_share = 32;
/// About so many of the kernel's threads run at once on a compute unit.
constexpr i64 resident_segment_threads = 1024;

/// Whether each operand that is read along the line is contiguous, or moves only by its index.
bool is_one_dense_line(const LineProblem& problem) {
  return problem.kept_count == 1 &&
         std::ranges::all_of(problem.operands, [&](const ProblemOperand& operand) {
           const bool is_moved =
               operand.use == Use::input && operand.selection >> max_selectors != 0;
           const bool is_read =
               operand.use == Use::input ||
               (operand.use == Use::selector && (operand.selection & selector_bytes) != 0);
           return !is_read || operand.strides[0] == (is_moved ? 0 : size_of(operand.dtype));
         });
}

}  // namespace

SegmentWork::SegmentWork(const LineProvider& provider, const Request& request)
    : LineWork(provider, request,
               [&] {
                 const Call call = provider.call_of(request);
                 return make_line_problem(
                     call, lines_along(LineKernel::segments, call, request.axes, request.is_stage,
                                       request.axes.offsets->size() - 1));
               }),
      segments_(problem().results) {
  const View& offsets = *request.axes.offsets;
  offsets_ = {Internal::address(offsets), offsets.strides()[0] * size_of(offsets.dtype()),
              integer_flags(offsets.dtype())};
  form_teams();
}

SegmentWork::SegmentWork(const LineProvider& provider, const Request& request, const Lines& lines,
                         WorkPointer sort)
    : LineWork(provider, request,
               [&] { return make_line_problem(provider.call_of(request), lines); }),
      sort_(std::move(sort)),
      segments_(this->sort()->segments()) {
  form_teams();
}

void SegmentWork::form_teams() {
  if (is_empty() || on_cpu()) {
    return;
  }
  const i64 wave = target().wave_size;
  // Where there are enough neighbouring lines, a whole wave goes across them and needs no exchange.
  const i64 neighbours =
      walk().is_across ? problem().extents[problem().line_rank] / walk().lanes() : 1;
  teams_.side = walk().is_wave_across ? wave : std::min(power_of_two_above(neighbours), wave);
  const i64 ranks = wave / teams_.side;
  const LineChoices& choices = forced().lines;
  const i64 usual = power_of_two_above(
      divide_up(problem().length, std::max<i64>(segments_, 1) * elements_per_rank));
  teams_.size = options().batch_invariant
                    ? ranks
                    : std::min<i64>(choices.team ? *choices.team : usual, ranks);
  const i64 average = divide_up(problem().length, std::max<i64>(segments_, 1));
  const i64 filling = i64{3} * line_block_threads * target().compute_units;
  if (is_one_dense_line(problem()) && teams_.side == 1 && !sort_ && !options().batch_invariant &&
      !choices.team &&
      average <= std::clamp(longest_short_average * segments_ / filling, elements_per_rank,
                            longest_short_average)) {
    // Shared memory that is not asked for serves as a cache for indexed inputs.
    teams_.short_slots =
        std::min<i64>(power_of_two_above(average + (average / 4) + 1),
                      short_segment_slots(walk().vector, code().reducer.accumulator_bytes));
    teams_.size = teams_.short_slots != 0 ? 1 : teams_.size;
  }
  teams_.node_length = choices.splits_finely ? 4 : node_share * ranks;
  // Nodes are aligned in the whole line, so they would make a segment's bits depend on its place.
  while (!options().batch_invariant &&
         (teams_.levels == 0 ? problem().length : nodes_at(teams_.levels - 1)) >
             2 * teams_.node_length) {
    ++teams_.levels;
  }
}

std::size_t SegmentWork::workspace_bytes() const {
  i64 bytes = sort_ && !is_empty() ? static_cast<i64>(sort_->workspace_bytes()) : 0;
  for (int level = 0; level < teams_.levels; ++level) {
    bytes += nodes_at(level) * launched_items().size() *
             round_up(i64{walk().lanes()} * code().reducer.accumulator_bytes, 4);
  }
  return bytes;
}

i64 SegmentWork::node_team(int level, i64 items) const {
  // Most nodes at level 0 only find that they lie across segments, so all should be resident at
  // once.
  const i64 ranks = target().wave_size / teams_.side;
  const i64 affordable = resident_segment_threads * target().compute_units / (nodes_at(0) * items);
  return level != 0 ? ranks : std::clamp<i64>(power_of_two_above(affordable + 1) / 2, 1, ranks);
}

void SegmentWork::launch_pass(Launches& launches, SegmentHeader header, const Pieces::Box& box,
                              i64 count) const {
  const i64 strips = divide_up(positions_in(box), teams_.side);
  const i64 unit_threads = teams_.side << header.team_shift;
  const i64 most =
      std::max<i64>(std::min(max_launch_elements / unit_threads, forced().launch_room) / strips, 1);
  for (i64 first = 0; first < count; first += most) {
    const i64 own = std::min(count - first, most);
    header.first_segment = first;
    header.nearest = Divider::by(static_cast<u32>(walk().is_across ? strips : own));
    header.units = static_cast<u32>(own * strips);
    // A long segment's nodes go to different waves, since each wave takes its own in turn.
    header.spread = header.pass < header.levels && unit_threads < target().wave_size
                        ? divide_up(own * strips * unit_threads, target().wave_size)
                        : 0;
    launch(launches, header, box, divide_up(own * strips * unit_threads, line_block_threads),
           header.stretch_shift != 0 ? short_segment_bytes(static_cast<int>(teams_.short_slots),
                                                           static_cast<int>(total_bytes()))
                                     : 0);
  }
}

void SegmentWork::launch_all(Launches& launches) const {
  SegmentHeader header{};
  header.side_shift = log2_of(teams_.side);
  header.levels = teams_.levels;
  header.node_shift = log2_of(teams_.node_length);
  header.are_segments_nearest = walk().is_across ? 0 : 1;
  header.segments = segments_;
  header.offsets = offsets_;
  header.nodes = reinterpret_cast<u64>(launches.workspace.data);
  if (sort_) {
    if (launches.launcher != nullptr) {
      sort()->launch_all(launches);
    }
    const SortWork::Sorted sorted = sort()->sorted_in(header.nodes);
    header.word_bytes = sort()->word_bytes();
    header.is_placed_by_key = sort()->has_segment_for_each_key() ? 1 : 0;
    header.offsets = {sorted.offsets, header.word_bytes, header.word_bytes};
    header.order = sorted.order;
    header.keys = sorted.keys;
    header.nodes += sort()->workspace_bytes();
  }
  const Pieces pieces = launched_items();
  for (i64 piece = 0; piece < pieces.count(); ++piece) {
    for (int level = 0; level <= teams_.levels; ++level) {
      const bool is_last = level == teams_.levels;
      header.pass = level;
      header.stretch_shift =
          is_last && teams_.short_slots != 0 ? log2_of(teams_.short_slots * line_block_threads) : 0;
      header.team_shift =
          log2_of(is_last ? teams_.size : node_team(level, positions_in(pieces[piece])));
      launch_pass(launches, header, pieces[piece], is_last ? segments_ : nodes_at(level));
    }
  }
}

void SegmentWork::run_on_cpu() const {
  const i64 length = problem().length;
  const std::vector<u64> sorted = sort_ ? sort()->sort_on_cpu() : std::vector<u64>();
  const IntegerArray offsets =
      sort_ ? IntegerArray{reinterpret_cast<u64>(sorted.data() + (2 * length)), sizeof(u64),
                           sizeof(u64)}
            : offsets_;
  const auto rows_of = [&](i64 segment) {
    const auto begin = static_cast<i64>(offset_at(offsets, segment, length));
    const auto end = static_cast<i64>(offset_at(offsets, segment + 1, length));
    return CpuBlocks::Rows{begin, std::max<i64>(end - begin, 0), 1,
                           sort_ ? sorted.data() + begin : nullptr};
  };
  const auto finish = [&](CpuBlocks& blocks, i64 segment, const CpuBlocks::Rows& rows,
                          const std::byte* total) {
    blocks.finish({sort_ ? static_cast<i64>(sorted[length + rows.first]) : segment, 1}, total,
                  &rows.count);
  };
  const CpuItems items(*this);
  // A segment of several chunks is put off, so that all threads can share it.
  std::mutex mutex;
  std::vector<i64> long_ones;
  host::parallel_ranges(segments_ * items.count(),
                        forced().cpu_threads(problem().count + (length * problem().kept_count)),
                        [&](i64 first, i64 end) {
                          CpuBlocks blocks(*this, items);
                          TotalRows total = blocks.make_rows(1);
                          for (i64 unit = first; unit < end; ++unit) {
                            const CpuBlocks::Rows rows = rows_of(unit / items.count());
                            if (rows.count > CpuBlocks::chunk_rows) {
                              const std::lock_guard lock(mutex);
                              long_ones.push_back(unit);
                            } else if (rows.count != 0 || !sort_) {
                              blocks.enter(unit % items.count());
                              blocks.fold(rows, total.data());
                              finish(blocks, unit / items.count(), rows, total.data());
                            }
                          }
                        });
  for (const i64 unit : long_ones) {
    const CpuBlocks::Rows rows = rows_of(unit / items.count());
    CpuBlocks blocks(*this, items);
    blocks.enter(unit % items.count());
    TotalRows totals = fold_chunks(*this, items, unit % items.count(), rows);
    finish(blocks, unit / items.count(), rows,
           totals.data() + (divide_up(rows.count, CpuBlocks::chunk_rows) * blocks.row_bytes()));
  }
}

void SegmentWork::describe(const Caption& caption, PlanFacts& facts) const {
  if (sort_ && !is_empty()) {
    sort_->describe(
        {"the indices", {""}, sort()->problem().length * input_bytes_of(sort()->problem()), ""},
        facts);
  }
  LineWork::describe(caption, facts);
}

std::string SegmentWork::summary() const {
  return sort_ ? text_of("adds {} into {}", counted(problem().length, "row"), problem().results)
               : text_of("{} of lines of {}", counted(segments_, "segment"), problem().length);
}

std::string SegmentWork::explain_threads() const {
  return text_of(
      "{} a segment{}; {} of nodes for long ones", counted(teams_.size, "thread"),
      walk().is_across
          ? text_of(", with vectors of {} across the lines", counted(walk().vector, "element"))
          : (teams_.short_slots != 0 ? ", with loads that a block shares" : ""),
      counted(teams_.levels, "level"));
}

}  // namespace weft::detail
