// The family of scans. weft/device/lines/scan.hpp has the kernel.
#pragma once

#include "kernels/lines/work.hpp"

namespace weft::detail {

class ScanWork final : public LineWork {
 public:
  /// How threads share the lines. It depends on the size of a total, and so follows the code.
  struct Teams {
    i64 side = 1;
    i64 size = 1;
    /// A thread has `slots` vectors, of which each of its lines has `line_slots`.
    i64 slots = 1;
    i64 line_slots = 1;
    i64 tiles = 1;
    i64 shared_bytes = 0;
  };

  ScanWork(const LineProvider& provider, const Request& request);

  const Teams& teams() const { return teams_; }
  std::size_t workspace_bytes() const override;
  void launch_all(Launches& launches) const override;

 private:
  void form_teams();
  Pieces launched_items() const;
  i64 chain_bytes(i64 items) const;

  void run_on_cpu() const override;
  std::string summary() const override;
  std::string explain_threads() const override;

  bool is_exclusive_;
  bool is_reversed_;
  Teams teams_;
};

}  // namespace weft::detail
