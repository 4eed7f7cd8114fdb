// A scan in one pass over memory, whose bits do not depend on timing.
//
// A block takes a tile, which is a stretch of one or more lines. Its threads map the elements in
// the order that suits memory, and leave the totals in shared memory. There each thread scans a run
// of adjacent ones. The threads then finish the elements that they mapped.
#pragma once

#include "weft/device/lines/inputs.hpp"
#include "weft/device/lines/scan_team.hpp"

namespace weft::detail {

template <class Body, class Shape, class Policies>
class ScanKernel {
  using Position = LineCursor<Shape, Policies, ScanHeader>;
  using Total = typename Body::Total;
  using Team = ScanTeam<Body, Shape::lanes>;
  using Totals = typename Team::Totals;
  /// The totals of one vector of elements, in the order of the scan.
  using Cell = Lanes<Total, Shape::vector>;

  static constexpr int vector = Shape::vector;
  static constexpr int lanes = Shape::lanes;
  /// The elements of one line that a cell has.
  static constexpr int cell_length = vector / lanes;
  /// Shared memory holds the first piece of every cell, then the second, and so on.
  static constexpr int piece_bytes = widest_piece<Cell>;
  static constexpr u32 threads = scan_threads(padded_size<Cell>);
  static constexpr int slot_bytes = vector * Shape::input_bytes;
  /// The slots that a thread loads before it waits.
  static constexpr int batch =
      slots_within(threads == line_block_threads ? 64 : 128, slot_bytes, 16);

 public:
  using Arguments = typename Position::Arguments;
  static constexpr int resident_blocks = threads == line_block_threads && slot_bytes <= 64 ? 5 : 1;

  static WEFT_DEVICE void run(const Arguments& arguments, const Body& body) {
    const ScanHeader& header = arguments.header;
    honour(header.dependence);
    if (header.pass == ScanHeader::scans) {
      const ScanKernel kernel(arguments, body);
      kernel.map_slots();
      kernel.prefetch_later_tile();
      block_barrier();
      kernel.scan_lines();
      block_barrier();
      kernel.finish_slots();
    } else if (const u32 word = (block_index() * threads) + thread_index();
               word < header.workspace_words) {
      store_published(header.workspace + (word * sizeof(u64)), 0);
    }
  }

 private:
  /// The place of one of a thread's slots.
  struct Slot {
    Position at;
    u32 cell;
    /// The cells of the whole line that come before it in the scan.
    u64 earlier;
  };

  WEFT_DEVICE ScanKernel(const Arguments& arguments, const Body& body)
      : arguments_(arguments), header_(arguments.header), body_(body), group_(block_index()) {
    if (header_.tiles > 1) {
      // Blocks take their tiles as they start, so one only ever waits for another that is running.
      if (thread_index() == 0) {
        store_value<SharedMemory>(add_global(header_.workspace, 1U), shared_memory());
      }
      block_barrier();
      tile_ = load_value<SharedMemory, u32>(shared_memory());
      group_ = header_.groups.split(tile_);
      team().prefetch_entries(group_, tile_);
    }
  }

  WEFT_DEVICE Team team() const {
    return {header_, body_, address_of(0, 0) + (header_.cells * padded_size<Cell>)};
  }

  WEFT_DEVICE u32 address_of(u32 line, u32 cell) const {
    return shared_memory() + scan_counter_bytes + (((line * header_.pitch) + cell) * piece_bytes);
  }
  WEFT_DEVICE Cell load_cell(u32 address) const {
    return load_value<SharedMemory, Cell, piece_bytes>(address, header_.cells * piece_bytes);
  }
  WEFT_DEVICE void store_cell(u32 address, const Cell& cell) const {
    store_value<SharedMemory, piece_bytes>(cell, address, header_.cells * piece_bytes);
  }

  WEFT_DEVICE void step(Slot& slot) const {
    slot.at.advance(i64{header_.slot_steps}, arguments_.axes[header_.slot_axis].byte_strides);
    slot.cell += header_.slot_cells * piece_bytes;
    slot.earlier += header_.slot_axis == 0 ? header_.slot_cells : 0;
  }

  /// Finds the thread's first slot in a tile, and how many from there on are `filled` with
  /// elements. Returns whether the thread has any slots.
  WEFT_DEVICE bool locate(u32 group, u32 tile, Slot& slot, u32& filled) const {
    u32 layer = thread_index();
    const u32 column = header_.columns.split(layer);
    const u32 in_tile = header_.threads_along.split(layer);
    const u32 line = (layer * header_.columns.divisor) + column;
    const u32 item = (group * header_.block_items) + line;
    const u64 earlier = (u64{tile} * header_.tile_length) + in_tile;
    const u64 length = header_.length / cell_length;
    const u64 first = cell_length * (header_.is_reversed != 0 ? length - 1 - earlier : earlier);
    slot = {along_line(arguments_, Position::at_kept_slot(arguments_, item), first),
            address_of(line, in_tile), earlier};
    filled = 0;
    const bool is_stacked = header_.slot_axis != 0;
    if (item < (is_stacked ? header_.slot_spacing.divisor : header_.items) && earlier < length) {
      const u64 ahead = (is_stacked ? header_.items - item : length - earlier) - 1;
      filled = ahead < highest_integer<i32> ? static_cast<u32>(ahead) : highest_integer<i32>;
      header_.slot_spacing.split(filled);
      filled = filled < header_.slots ? filled + 1 : header_.slots;
    }
    return line < header_.block_items;
  }

  /// Blocks wait for the slowest of those before them, all at about the same time. So that memory
  /// is busy meanwhile, each asks the cache for a later tile.
  WEFT_DEVICE void prefetch_later_tile() const {
    constexpr u32 threads_in_request = slots_within(64, slot_bytes, 16);
    if (header_.lead == 0 || thread_index() % threads_in_request != 0) {
      return;
    }
    u32 tile = (tile_ * header_.groups.divisor) + group_ + header_.lead;
    const u32 group = header_.groups.split(tile);
    Slot slot;
    u32 filled = 0;
    if (locate(group, tile, slot, filled)) {
      WEFT_NO_UNROLL
      for (; filled != 0; --filled, step(slot)) {
        MapInputs<Body, Policies, vector>::prefetch(arguments_, slot.at);
      }
    }
  }

  /// Calls `use(slot, loads)` for each of the thread's slots that has elements, once the `Loads` of
  /// its batch have started. Calls `pad(address)` for each of its other cells.
  template <class Loads, class Use, class Pad>
  WEFT_DEVICE void for_each_slot(Use use, Pad pad) const {
    Slot slot;
    u32 filled = 0;
    if (!locate(group_, tile_, slot, filled)) {
      return;
    }
    WEFT_NO_UNROLL
    for (u32 empty = filled; empty < header_.slots; ++empty) {
      pad(slot.cell + (empty * header_.slot_cells * piece_bytes));
    }
    WEFT_NO_UNROLL
    for (auto left = static_cast<i32>(filled); left != 0; left -= batch) {
      Loads loads[batch];
      Slot loaded = slot;
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i, step(loaded)) {
        if (i == 0 || i < left) {
          loads[i].start(arguments_, loaded.at);
        }
      }
      WEFT_UNROLL
      for (int i = 0; i < batch; ++i, step(slot)) {
        use(slot, loads[i]);
        if (i + 1 == left) {
          return;
        }
      }
    }
  }

  /// Turns a cell from the order of memory to that of the scan, or back.
  WEFT_DEVICE Cell turned(const Cell& cell) const {
    return make_lanes<Total>(IndicesUpTo<vector>{}, [&](int i) {
      const Total same = cell.lane[i];
      const Total opposite = cell.lane[cell_length == 1 ? i : vector - 1 - i];
      return header_.is_reversed != 0 ? opposite : same;
    });
  }

  WEFT_DEVICE void map_slots() const {
    for_each_slot<MapInputs<Body, Policies, vector>>(
        [&](const Slot& slot, const auto& loads) {
          store_cell(slot.cell, turned(loads.map(body_, arguments_, slot.at)));
        },
        [&](u32 address) { store_cell(address, repeated<Total, vector>(body_.identity())); });
  }

  WEFT_DEVICE void finish_slots() const {
    for_each_slot<FinishInputs<Body, Policies, vector>>(
        [&](const Slot& slot, const auto& loads) {
          loads.finish(body_, arguments_, slot.at, turned(load_cell(slot.cell)), [&](int lane) {
            const int in_cell = header_.is_reversed != 0 ? vector - 1 - lane : lane;
            return (slot.earlier * cell_length) + (in_cell % cell_length) + 1 -
                   header_.is_exclusive;
          });
        },
        [](u32 /*address*/) {});
  }

  /// Returns the total of the cells from the address `first` up to `end`.
  WEFT_DEVICE Totals fold_run(u32 first, u32 end) const {
    auto total = repeated<Total, lanes>(body_.identity());
    WEFT_NO_UNROLL
    for (u32 address = first; address < end; address += piece_bytes) {
      const Cell cell = load_cell(address);
      WEFT_UNROLL
      for (int i = 0; i < vector; ++i) {
        total.lane[i % lanes] = body_.combine(total.lane[i % lanes], cell.lane[i]);
      }
    }
    return total;
  }

  /// The run's own total is kept apart from `before`, so that a large sum rounds only once more.
  WEFT_DEVICE void scan_run(u32 first, u32 end, const Totals& before) const {
    auto total = repeated<Total, lanes>(body_.identity());
    WEFT_NO_UNROLL
    for (u32 address = first; address < end; address += piece_bytes) {
      Cell cell = load_cell(address);
      WEFT_UNROLL
      for (int i = 0; i < vector; ++i) {
        const Total without = total.lane[i % lanes];
        const Total with = total.lane[i % lanes] = body_.combine(without, cell.lane[i]);
        cell.lane[i] =
            body_.combine(before.lane[i % lanes], header_.is_exclusive != 0 ? without : with);
      }
      store_cell(address, cell);
    }
  }

  WEFT_DEVICE void scan_lines() const {
    const Team team = this->team();
    const u32 begin = team.rank() * header_.run_length;
    const u32 end = begin + header_.run_length < header_.tile_length ? begin + header_.run_length
                                                                     : header_.tile_length;
    // Only teams of one thread take several lines.
    WEFT_NO_UNROLL
    for (u32 first = 0; first < header_.lines; first += threads) {
      const u32 line = first + (thread_index() >> header_.team_shift);
      const u32 from = address_of(line, begin);
      const u32 to = line < header_.lines ? address_of(line, end) : from;
      scan_run(from, to,
               header_.team_shift == 0 ? team.identity()
                                       : team.before(fold_run(from, to), group_, tile_));
    }
  }

  const Arguments& arguments_;
  const ScanHeader& header_;
  const Body& body_;
  u32 group_;
  u32 tile_ = 0;
};

}  // namespace weft::detail
