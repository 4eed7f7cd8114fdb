#include "kernels/lines/scan.hpp"

#include <numeric>

#include "backends/host/parallel.hpp"
#include "kernels/lines/cpu_blocks.hpp"

namespace weft::detail {
namespace {

constexpr i64 most_blocks_in_launch = max_launch_elements / line_block_threads;
/// A team is also the width of the tree of tiles, which must narrow.
constexpr i64 smallest_chained_team = 4;

/// Scans one chunk of an item's rows, after the chunks whose total is `earlier`. Leaves the chunk's
/// own total in `total`, with the bits that CpuBlocks::fold would give.
class ChunkScan {
 public:
  ChunkScan(CpuBlocks& blocks, bool is_exclusive)
      : blocks_(blocks),
        is_exclusive_(is_exclusive),
        rows_(blocks.make_rows(CpuBlocks::block_rows + 2)) {}

  void run(CpuBlocks::Rows chunk, i64 done, const std::byte* earlier, std::byte* total) {
    const i64 bytes = blocks_.row_bytes();
    // The row before the block's has the total of all that comes before it.
    std::byte* const last = rows_.data();
    std::byte* const before = last + bytes;
    std::byte* const own = before + bytes;
    blocks_.reset(total);
    for (i64 first = 0; first < chunk.count; first += CpuBlocks::block_rows) {
      const CpuBlocks::Rows rows = chunk.part(first, CpuBlocks::block_rows);
      blocks_.map(rows, own);
      blocks_.run_on(own, rows.count);
      std::memcpy(before, total, bytes);
      std::memcpy(last, own + ((rows.count - 1) * bytes), bytes);
      blocks_.append(total, last);
      blocks_.prepend(before, earlier, 1);
      blocks_.prepend(own, before, rows.count);
      std::iota(counts_.begin(), counts_.begin() + rows.count,
                done + first + (is_exclusive_ ? 0 : 1));
      blocks_.finish(rows, is_exclusive_ ? before : own, counts_.data());
    }
  }

 private:
  CpuBlocks& blocks_;
  bool is_exclusive_;
  TotalRows rows_;
  std::array<i64, CpuBlocks::block_rows> counts_{};
};

}  // namespace

ScanWork::ScanWork(const LineProvider& provider, const Request& request)
    : LineWork(provider, request,
               [&] {
                 const Call call = provider.call_of(request);
                 return make_line_problem(
                     call, lines_along(LineKernel::scan, call, request.axes, request.is_stage));
               }),
      is_exclusive_(request.axes.is_exclusive),
      is_reversed_(request.axes.is_reversed) {
  if (!is_empty() && !on_cpu()) {
    form_teams();
  }
}

void ScanWork::form_teams() {
  const i64 wave = target().wave_size;
  const i64 steps = problem().length / (walk().vector / walk().lanes());
  const LineChoices& choices = forced().lines;
  const int input_bytes = input_bytes_of(problem());
  teams_.slots = walk().prebuilt != nullptr
                     ? walk().prebuilt->unroll
                     : scan_slots(walk().vector, code().reducer.accumulator_bytes, input_bytes);
  const i64 most_slots = choices.splits_finely ? 1 : teams_.slots;
  for (teams_.side = widest_side();; teams_.side /= 2) {
    const i64 largest = line_block_threads / teams_.side;
    // A wave's accesses must be adjacent, so a line has its lanes before it has more slots.
    const i64 filling = std::min(power_of_two_above(steps), wave / teams_.side);
    teams_.size =
        std::min(choices.team ? *choices.team
                              : std::max(power_of_two_above(divide_up(steps, most_slots)), filling),
                 largest);
    const bool is_in_one_wave = teams_.size * teams_.side <= wave;
    teams_.line_slots =
        is_in_one_wave || choices.splits_finely
            ? std::min(power_of_two_above(divide_up(steps, teams_.size)), most_slots)
            : teams_.slots;
    teams_.tiles = divide_up(steps, teams_.size * teams_.line_slots);
    if (teams_.tiles > 1) {
      // The whole block takes one tile.
      teams_.size = std::max(teams_.size, smallest_chained_team);
      teams_.side = line_block_threads / teams_.size;
      teams_.tiles = divide_up(steps, teams_.size * teams_.line_slots);
    }
    const i64 in_wave = std::clamp<i64>(wave / teams_.side, 1, teams_.size);
    teams_.shared_bytes = 8 + (in_wave == teams_.size
                                   ? 0
                                   : line_block_threads / in_wave * walk().lanes() * total_bytes());
    if (teams_.shared_bytes <= plain_shared_bytes) {
      return;
    }
    if (teams_.side == 1 || choices.team) {
      refuse(name(), "an accumulator of {} bytes is too large for a scan on this GPU",
             total_bytes());
    }
  }
}

Pieces ScanWork::launched_items() const {
  // A tile's place in the whole launch must be under 2^31.
  return items(teams_.tiles > 1 ? std::max<i64>(max_launch_elements / teams_.tiles, 1)
                                : max_launch_elements / teams_.size / 2);
}

i64 ScanWork::chain_bytes(i64 items) const {
  const i64 entry_bytes = 2 * round_up(i64{walk().lanes()} * code().reducer.accumulator_bytes, 4);
  return teams_.tiles == 1 ? 0
                           : 8 + (2 * teams_.tiles * round_up(items, teams_.side) * entry_bytes);
}

std::size_t ScanWork::workspace_bytes() const {
  return teams_.tiles == 1 ? 0 : chain_bytes(launched_items().size());
}

void ScanWork::launch_all(Launches& launches) const {
  const Pieces pieces = launched_items();
  const i64 block_items = line_block_threads / teams_.size;
  // Where a line is within a wave, a thread's other slots go to lines from other stretches of the
  // last axis.
  const bool stacks = teams_.size * teams_.side <= target().wave_size;
  for (i64 piece = 0; piece < pieces.count(); ++piece) {
    const Pieces::Box box = pieces[piece];
    const i64 last_extent = box.extents[kept_rank() - 1];
    const i64 stacked_steps =
        stacks ? divide_up(last_extent, teams_.slots / teams_.line_slots) : last_extent;
    const i64 stacked_items = positions_in(box) / last_extent * stacked_steps;
    const i64 groups = divide_up(stacked_items, block_items);
    ScanHeader header{{},
                      log2_of(teams_.side),
                      log2_of(teams_.size),
                      log2_of(teams_.line_slots),
                      static_cast<u32>(stacked_items),
                      static_cast<u32>(stacked_steps),
                      Divider::by(static_cast<u32>(groups)),
                      static_cast<u32>(teams_.tiles),
                      is_exclusive_,
                      is_reversed_,
                      reinterpret_cast<u64>(launches.workspace.data),
                      static_cast<u64>(chain_bytes(stacked_items))};
    if (teams_.tiles > 1) {
      header.pass = ScanHeader::clears_workspace;
      launch(launches, header, box, divide_up(chain_bytes(stacked_items), 8 * line_block_threads));
    }
    header.pass = ScanHeader::scans;
    // A later launch goes on counting from where the one before it ended.
    for (i64 left = groups * teams_.tiles; left > 0; left -= most_blocks_in_launch) {
      launch(launches, header, box, std::min(left, most_blocks_in_launch), teams_.shared_bytes);
    }
  }
}

void ScanWork::run_on_cpu() const {
  const CpuItems items(*this);
  const i64 length = problem().length;
  const CpuBlocks::Rows line{is_reversed_ ? length - 1 : 0, length, is_reversed_ ? -1 : 1};
  const i64 chunks = divide_up(length, CpuBlocks::chunk_rows);
  const i64 threads =
      std::min<i64>(forced().cpu_threads(problem().count), host::available_threads());
  const auto scan_chunks = [&](CpuBlocks& blocks, i64 first, i64 end, std::byte* earlier) {
    ChunkScan scan(blocks, is_exclusive_);
    TotalRows total = blocks.make_rows(1);
    for (i64 done = first * CpuBlocks::chunk_rows; done < end * CpuBlocks::chunk_rows;
         done += CpuBlocks::chunk_rows) {
      scan.run(line.part(done, CpuBlocks::chunk_rows), done, earlier, total.data());
      blocks.append(earlier, total.data());
    }
  };
  // Sharing a line takes a second pass over it, which a few threads do not make up for.
  if (chunks == 1 || threads <= 2 * items.count()) {
    host::parallel_ranges(items.count(), threads, [&](i64 first, i64 end) {
      CpuBlocks blocks(*this, items);
      TotalRows earlier = blocks.make_rows(1);
      for (i64 item = first; item < end; ++item) {
        blocks.enter(item);
        blocks.reset(earlier.data());
        scan_chunks(blocks, 0, chunks, earlier.data());
      }
    });
    return;
  }
  for (i64 item = 0; item < items.count(); ++item) {
    TotalRows totals = fold_chunks(*this, items, item, line);
    host::parallel_ranges(chunks, threads, [&](i64 first, i64 end) {
      CpuBlocks blocks(*this, items);
      blocks.enter(item);
      TotalRows earlier = blocks.make_rows(1);
      std::memcpy(earlier.data(), totals.data() + (first * blocks.row_bytes()), blocks.row_bytes());
      scan_chunks(blocks, first, end, earlier.data());
    });
  }
}

std::string ScanWork::summary() const {
  return text_of("{} scan of lines of {}{}", is_exclusive_ ? "an exclusive" : "an inclusive",
                 problem().length, is_reversed_ ? " from their ends" : "");
}

std::string ScanWork::explain_threads() const {
  return text_of("{} a tile, each with {} of {}{}; {} a line", counted(teams_.size, "thread"),
                 counted(teams_.line_slots, "vector"), counted(walk().vector, "element"),
                 walk().is_across ? ", across the lines" : "", counted(teams_.tiles, "tile"));
}

}  // namespace weft::detail
