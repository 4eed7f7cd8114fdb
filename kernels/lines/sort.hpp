// The family that sorts positions by their keys. weft/device/lines/sort.hpp has the kernel.
#pragma once

#include "kernels/lines/work.hpp"

namespace weft::detail {

class SortWork final : public LineWork {
 public:
  /// What a sort leaves for the segments that follow it.
  struct Sorted {
    u64 order;
    u64 keys;
    u64 offsets;
  };

  /// The keys are the line of all of `shape`. A bit in `offset_outputs` marks each output that
  /// takes the offsets, and the others take the order. With no output, both stay in the workspace.
  SortWork(const LineProvider& provider, const Request& request, const Dims& shape, i64 groups,
           u32 offset_outputs);

  int word_bytes() const { return walk().is_wide || on_cpu() ? 8 : 4; }
  /// Whether there is a segment for each key, where the groups are more, and not for each group.
  bool has_segment_for_each_key() const {
    return problem().outputs == 0 && groups_ > 2 * problem().length;
  }
  i64 segments() const { return has_segment_for_each_key() ? problem().length : groups_; }
  i64 blocks() const { return divide_up(std::max<i64>(problem().length, 1), block_length_); }
  int digits() const { return digits_; }

  std::size_t workspace_bytes() const override;
  Sorted sorted_in(u64 workspace) const;
  void launch_all(Launches& launches) const override;
  /// Returns the order, the sorted keys and the offsets, one after another.
  std::vector<u64> sort_on_cpu() const;

 private:
  /// Returns where one of the workspace's arrays of a word for each key starts.
  u64 array_at(u64 workspace, int array) const;
  bool keeps_keys() const { return digits_ > 1 || problem().outputs == 0; }

  void run_on_cpu() const override;
  std::string summary() const override;
  std::string explain_threads() const override;

  i64 groups_;
  u32 offset_outputs_;
  int digits_ = 1;
  int digit_bits_ = 1;
  i64 block_length_ = 1;
};

}  // namespace weft::detail
