// The family that adds single integers into a table on a GPU. weft/device/lines/tally.hpp has the
// kernel.
#pragma once

#include "kernels/lines/work.hpp"

namespace weft::detail {

class TallyWork final : public LineWork {
 public:
  TallyWork(const LineProvider& provider, const Request& request, const Lines& lines)
      : LineWork(provider, request,
                 [&] { return make_line_problem(provider.call_of(request), lines); }) {}

  void launch_all(Launches& launches) const override {
    const i64 most_blocks = i64{2} * target().compute_units;
    const i64 blocks =
        std::min(divide_up(problem().length, i64{tally_slots} * walk().threads * walk().vector),
                 most_blocks);
    TallyHeader header{{},
                       static_cast<u64>(problem().results),
                       static_cast<u32>(blocks),
                       has_own_tables() ? 1U : 0};
    launch(launches, header, items(1)[0], blocks, has_own_tables() ? table_bytes() : 0);
  }

 private:
  i64 table_bytes() const { return problem().results * total_bytes(); }
  bool has_own_tables() const {
    return table_bytes() <= plain_shared_bytes && problem().results <= problem().length &&
           !forced().lines.splits_finely;
  }

  /// The CPU sorts the keys, as it does for floats.
  void run_on_cpu() const override {}
  std::string summary() const override {
    return text_of("adds {} into {}", counted(problem().length, "integer"), problem().results);
  }
  std::string explain_threads() const override {
    return text_of("atomic additions{}",
                   has_own_tables() ? ", first into each block's own table" : "");
  }
};

}  // namespace weft::detail
