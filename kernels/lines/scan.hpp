// The family of scans. weft/device/lines/scan.hpp has the kernel.
#pragma once

#include "kernels/lines/work.hpp"

namespace weft::detail {

class ScanWork final : public LineWork {
 public:
  ScanWork(const LineProvider& provider, const Request& request);

  std::size_t workspace_bytes() const override;
  void launch_all(Launches& launches) const override;

 private:
  /// How a block's threads cover a tile, as ScanHeader describes it. This depends on the size of a
  /// total, and so follows the code.
  struct Tiling {
    i64 columns = 1;
    i64 along = 1;
    i64 layers = 1;
    i64 slots = 1;
    /// Whether each of a thread's slots is in another line.
    bool is_stacked = false;
    i64 tiles = 1;

    i64 block_items() const { return columns * layers; }
    i64 lines() const { return block_items() * (is_stacked ? slots : 1); }
    i64 length() const { return along * (is_stacked ? 1 : slots); }
  };

  i64 cell_length() const { return walk().vector / walk().lanes(); }
  i64 cell_bytes() const;
  /// Returns the words of the totals of one item.
  i64 total_words() const;
  i64 block_threads() const { return scan_threads(static_cast<int>(cell_bytes())); }
  /// Returns how many of the leading operand's vectors fill `bytes`.
  i64 vectors_in(i64 bytes) const;
  Tiling choose_tiling() const;
  i64 team_size() const;
  i64 shared_bytes(i64 pitch) const;
  Pieces launched_items() const;
  ScanHeader header_for(const Pieces::Box& box) const;

  void run_on_cpu() const override;
  std::string summary() const override;
  std::string explain_threads() const override;

  bool is_exclusive_;
  bool is_reversed_;
  Tiling tiling_;
};

}  // namespace weft::detail
