// The family that finds the greatest elements of lines. weft/device/lines/top.hpp has the kernel.
#pragma once

#include "kernels/lines/work.hpp"

namespace weft::detail {

class TopWork final : public LineWork {
 public:
  /// It finds as many as the outputs have along the line. Their keys have `key_bytes`.
  TopWork(const LineProvider& provider, const Request& request, int key_bytes);

  i64 parts() const { return parts_; }
  std::size_t workspace_bytes() const override;
  void launch_all(Launches& launches) const override;

 private:
  Pieces launched_items() const { return items(max_launch_elements / walk().threads / parts_); }

  void run_on_cpu() const override;
  std::string summary() const override;
  std::string explain_threads() const override;

  int key_bytes_;
  i64 parts_ = 1;
};

}  // namespace weft::detail
