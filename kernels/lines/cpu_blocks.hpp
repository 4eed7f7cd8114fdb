// Takes blocks of lines through a body's loops on the CPU. A block has a row for each position, and
// a lane for each of some neighbouring lines.
#pragma once

#include <vector>

#include "kernels/lines/work.hpp"

namespace weft::detail {

/// Shares a problem's lines into items of neighbouring ones.
class CpuItems {
 public:
  explicit CpuItems(const LineWork& work);

  i64 count() const { return strips_ * (problem_.kept_count / neighbours_); }
  i64 most_lanes() const { return most_lanes_; }
  /// Gives each operand's address at the start of an item, and returns the item's lanes.
  i64 locate(i64 item, std::array<u64, max_problem_operands>& addresses) const;

 private:
  const LineProblem& problem_;
  i64 neighbours_;
  i64 most_lanes_;
  i64 strips_;
};

/// Rows of totals, each with room for the most lanes that an item has.
class TotalRows {
 public:
  TotalRows(i64 rows, i64 row_bytes) : storage_((rows * row_bytes / sizeof(Aligned)) + 1) {}

  std::byte* data() { return reinterpret_cast<std::byte*>(storage_.data()); }

 private:
  struct alignas(max_accumulator_alignment) Aligned {
    std::array<std::byte, max_accumulator_alignment> bytes;
  };
  std::vector<Aligned> storage_;
};

/// One thread's buffers.
class CpuBlocks {
 public:
  /// Totals are combined in order within a block, then the blocks of a chunk, and then the chunks.
  /// So the chains of roundings are short, and threads can share a line's chunks.
  static constexpr i64 block_rows = 256;
  static constexpr i64 chunk_rows = block_rows * block_rows;

  /// Positions along a line: so many from `first` on in steps of `step`, or else those that are
  /// listed.
  struct Rows {
    i64 first;
    i64 count;
    i64 step = 1;
    const u64* listed = nullptr;

    Rows part(i64 from, i64 most) const {
      return {first + (from * step), std::min(count - from, most), step,
              listed == nullptr ? nullptr : listed + from};
    }
  };

  CpuBlocks(const LineWork& work, const CpuItems& items);

  void enter(i64 item) { lanes_ = items_.locate(item, starts_); }
  i64 row_bytes() const { return lanes_ * loops_.facts.accumulator_bytes; }
  TotalRows make_rows(i64 rows) const {
    return {rows, items_.most_lanes() * loops_.facts.accumulator_bytes};
  }

  /// Maps up to a block of rows to `totals`. Returns how many of them the selectors have kept.
  i64 map(Rows rows, std::byte* totals);
  /// Finishes up to a block of evenly spaced rows of totals, each with its count, and stores them.
  void finish(Rows rows, const std::byte* totals, const i64* counts);

  void reset(std::byte* row) const { loops_.reset(object_, row, lanes_); }
  void run_on(std::byte* totals, i64 rows) const {
    loops_.run_on(object_, totals, lanes_, rows * lanes_);
  }
  void prepend(std::byte* totals, const std::byte* earlier, i64 rows) const {
    loops_.prepend(object_, totals, earlier, lanes_, rows * lanes_);
  }
  /// Combines `later` into `total`, and leaves the result in both.
  void append(std::byte* total, std::byte* later) const;
  /// Gives `total` that of up to a chunk of rows.
  void fold(Rows rows, std::byte* total);

 private:
  struct Buffers {
    HostLoop convert = nullptr;
    TotalRows stored{0, 0};
    TotalRows converted{0, 0};
    /// The address of each row, where they are not evenly spaced.
    std::vector<u64> addresses;
  };

  /// Finds each row's addresses where they need a list, and leaves out those that are not selected.
  Rows locate(Rows rows);
  void load_inputs(u64 chosen, Rows rows);
  void* load(int operand, Rows rows);
  void store(int operand, Rows rows);
  /// Calls `move(address, strides, block, first_element)` for the evenly spaced parts of the rows.
  template <class Mover>
  void for_each_part(int operand, Rows rows, Mover move) const;

  const LineProblem& problem_;
  const CpuItems& items_;
  const HostLines& loops_;
  const void* object_;
  i64 lanes_ = 1;
  std::array<u64, max_problem_operands> starts_{};
  std::vector<Buffers> buffers_;
  std::array<void*, max_operands + 1> blocks_{};
  std::vector<i64> counts_;
  TotalRows block_;
  bool is_listed_ = false;
};

/// Shares an item's chunks among threads. Returns a row with the total before each chunk, and then
/// a row with the total of them all.
TotalRows fold_chunks(const LineWork& work, const CpuItems& items, i64 item, CpuBlocks::Rows rows);

}  // namespace weft::detail
