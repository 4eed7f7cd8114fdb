// The family that reduces segments. weft/device/lines/segments.hpp has the kernel.
#pragma once

#include "kernels/lines/sort.hpp"

namespace weft::detail {

class SegmentWork final : public LineWork {
 public:
  struct Teams {
    i64 side = 1;
    i64 size = 1;
    /// A node at level 0 has so many elements, and one at a higher level so many nodes.
    i64 node_length = 1;
    int levels = 0;
    /// The totals that ShortSegments holds for each thread, or 0 if it is not used.
    i64 short_slots = 0;
  };

  /// Takes its offsets from the request's axes.
  SegmentWork(const LineProvider& provider, const Request& request);
  /// Takes the segments that `sort` makes, and runs that first.
  SegmentWork(const LineProvider& provider, const Request& request, const Lines& lines,
              WorkPointer sort);

  const Teams& teams() const { return teams_; }
  const SortWork* sort() const { return static_cast<const SortWork*>(sort_.get()); }

  std::size_t workspace_bytes() const override;
  void describe(const Caption& caption, PlanFacts& facts) const override;
  void launch_all(Launches& launches) const override;

 private:
  void form_teams();
  i64 nodes_at(int level) const {
    return problem().length >> (log2_of(teams_.node_length) * (level + 1));
  }
  Pieces launched_items() const { return items(max_launch_elements / target().wave_size); }
  /// Returns the threads that look at one node of each of so many items.
  i64 node_team(int level, i64 items) const;
  /// Launches one pass over so many segments or nodes of some items.
  void launch_pass(Launches& launches, SegmentHeader header, const Pieces::Box& box,
                   i64 count) const;

  void run_on_cpu() const override;
  std::string summary() const override;
  std::string explain_threads() const override;

  WorkPointer sort_;
  IntegerArray offsets_{};
  i64 segments_;
  Teams teams_;
};

}  // namespace weft::detail
