#include "kernels/lines/scan.hpp"

#include <numeric>

#include "backends/host/parallel.hpp"
#include "kernels/lines/cpu_blocks.hpp"

namespace weft::detail {
namespace {

constexpr i64 most_blocks_in_launch = max_launch_elements / line_block_threads;
/// A team is also the width of the tree of tiles, which must narrow.
constexpr i64 smallest_chained_team = 4;
/// A block prefetches so many tiles ahead for each compute unit. On an H200, a tile that is 5 ahead
/// leaves the cache again before it is used.
constexpr i64 prefetch_lead = 2;
constexpr i64 most_scan_slots = 40;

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
    tiling_ = choose_tiling();
  }
}

i64 ScanWork::cell_bytes() const {
  return round_up(i64{walk().vector} * code().reducer.accumulator_bytes, 4);
}

i64 ScanWork::total_words() const {
  return divide_up(i64{walk().lanes()} * code().reducer.accumulator_bytes, 4);
}

i64 ScanWork::vectors_in(i64 bytes) const {
  return divide_up(bytes, i64{walk().vector} * size_of(problem().operands[problem().leader].dtype));
}

ScanWork::Tiling ScanWork::choose_tiling() const {
  const LineChoices& choices = forced().lines;
  const i64 capacity = scan_tile_bytes / cell_bytes();
  if (capacity < smallest_chained_team) {
    refuse(name(), "an accumulator of {} bytes is too large for a scan on a GPU", total_bytes());
  }
  const i64 threads = std::min(capacity, block_threads());
  const i64 most_slots = std::min(capacity / threads, choices.splits_finely ? 2 : most_scan_slots);
  // A tile of whole lines is half as large, which leaves more of the first-level cache for loads.
  // In a small problem it is smaller still, to fill the GPU.
  const i64 filling = problem().count / walk().vector / threads / (i64{2} * target().compute_units);
  const i64 wanted_slots = std::clamp<i64>(options().batch_invariant ? most_slots : filling, 1,
                                           divide_up(most_slots, 2));
  const i64 length = problem().length / cell_length();

  Tiling tiling;
  if (walk().is_across) {
    // A tile is a cache line wide, unless that would leave a sliver of the neighbouring lines.
    const i64 neighbours = problem().extents[problem().line_rank] / walk().lanes();
    const i64 usual = std::min<i64>(vectors_in(128), 32);
    tiling.columns =
        std::min(neighbours < 2 * usual ? neighbours : usual, threads / smallest_chained_team);
  }
  const i64 across = threads / tiling.columns;
  if (!choices.team && 4 * (across / length * length) >= 3 * across) {
    tiling.along = length;
    tiling.layers = across / length;
    tiling.slots = std::max<i64>(wanted_slots * length / (length | 1), 1);
    tiling.is_stacked = true;
    return tiling;
  }
  const i64 adjacent = divide_up(std::min<i64>(vectors_in(64), 16), tiling.columns);
  const i64 wanted = std::max(power_of_two_above(divide_up(length, wanted_slots)), adjacent);
  tiling.layers = std::max<i64>(across / (choices.team ? *choices.team : wanted), 1);
  tiling.along = across / tiling.layers;
  tiling.tiles = divide_up(length, tiling.along * most_slots);
  tiling.slots = divide_up(length, tiling.tiles * tiling.along);
  if (tiling.tiles > 1) {
    tiling.layers =
        std::min(tiling.layers, block_threads() / smallest_chained_team / tiling.columns);
  }
  return tiling;
}

i64 ScanWork::team_size() const {
  const i64 most = std::min(block_threads() / tiling_.lines(), tiling_.length());
  return std::max(static_cast<i64>(std::bit_floor(static_cast<u64>(most))),
                  tiling_.tiles > 1 ? smallest_chained_team : 1);
}

i64 ScanWork::shared_bytes(i64 pitch) const {
  const i64 waves = block_threads() / target().wave_size;
  return scan_counter_bytes + (tiling_.lines() * pitch * cell_bytes()) +
         (team_size() > target().wave_size ? 2 * waves * walk().lanes() * total_bytes() : 0);
}

Pieces ScanWork::launched_items() const {
  // The words of the workspace, and with them the tiles, must be under 2^31.
  return items(
      tiling_.tiles > 1
          ? std::max<i64>(max_launch_elements / (2 * (tiling_.tiles + 8) * total_words()), 1)
          : max_launch_elements / line_block_threads * divide_up(tiling_.block_items(), 2));
}

ScanHeader ScanWork::header_for(const Pieces::Box& box) const {
  const i64 last_extent = box.extents[kept_rank() - 1];
  const i64 first_steps = tiling_.is_stacked ? divide_up(last_extent, tiling_.slots) : last_extent;
  const i64 first_items = positions_in(box) / last_extent * first_steps;
  const i64 groups = divide_up(first_items, tiling_.block_items());
  const i64 siblings = std::min<i64>(team_size(), target().wave_size);
  // Threads that are an odd number of cells apart use different banks of shared memory.
  const i64 length = tiling_.length();
  const i64 pitch = shared_bytes(length | 1) <= plain_shared_bytes ? length | 1 : length;

  ScanHeader header{};
  header.columns = Divider::by(tiling_.columns);
  header.threads_along = Divider::by(tiling_.along);
  header.block_items = tiling_.block_items();
  header.groups = Divider::by(groups);
  header.tiles = tiling_.tiles;
  header.slots = tiling_.slots;
  header.slot_axis = tiling_.is_stacked ? kept_rank() : 0;
  header.slot_steps = static_cast<i32>(
      tiling_.is_stacked ? first_steps : tiling_.along * cell_length() * (is_reversed_ ? -1 : 1));
  header.slot_spacing = Divider::by(tiling_.is_stacked ? first_items : tiling_.along);
  header.slot_cells = tiling_.is_stacked ? tiling_.block_items() * pitch : tiling_.along;
  header.lines = tiling_.lines();
  header.tile_length = length;
  header.pitch = pitch;
  header.cells = tiling_.lines() * pitch;
  header.run_length = divide_up(length, team_size()) | 1;
  header.team_shift = log2_of(team_size());
  header.sibling_shift = log2_of(siblings);
  header.is_exclusive = is_exclusive_ ? 1 : 0;
  header.is_reversed = is_reversed_ ? 1 : 0;
  if (tiling_.tiles > 1) {
    header.entries = scan_level_room(0);
    for (u32 entries = header.tiles; entries != 0; entries >>= header.sibling_shift) {
      header.entries += scan_level_room(entries);
    }
    header.workspace_words = (scan_counter_bytes / sizeof(u64)) +
                             (groups * tiling_.lines() * header.entries * total_words());
    header.lead = prefetch_lead * target().compute_units;
  }
  return header;
}

std::size_t ScanWork::workspace_bytes() const {
  return tiling_.tiles == 1 ? 0 : header_for(launched_items()[0]).workspace_words * sizeof(u64);
}

void ScanWork::launch_all(Launches& launches) const {
  const Pieces pieces = launched_items();
  for (i64 piece = 0; piece < pieces.count(); ++piece) {
    const Pieces::Box box = pieces[piece];
    ScanHeader header = header_for(box);
    header.workspace = reinterpret_cast<u64>(launches.workspace.data);
    if (tiling_.tiles > 1) {
      header.pass = ScanHeader::clears_workspace;
      launch(launches, header, box, divide_up(header.workspace_words, block_threads()), 0,
             block_threads());
    }
    header.pass = ScanHeader::scans;
    // A later launch goes on counting from where the one before it ended.
    for (i64 left = header.groups.divisor * tiling_.tiles; left > 0;
         left -= most_blocks_in_launch) {
      launch(launches, header, box, std::min(left, most_blocks_in_launch),
             shared_bytes(header.pitch), block_threads());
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
  return text_of("tiles of {} by {}, with vectors of {} {} them; {} a line",
                 counted(tiling_.lines() * walk().lanes(), "line"),
                 tiling_.length() * cell_length(), counted(walk().vector, "element"),
                 walk().is_across ? "across" : "along", counted(tiling_.tiles, "tile"));
}

}  // namespace weft::detail
