// What the families that work along lines have in common, as the pipeline sees them.
#pragma once

#include <bit>

#include "kernels/common/arguments.hpp"
#include "kernels/common/choices.hpp"
#include "kernels/common/family.hpp"
#include "kernels/common/pieces.hpp"
#include "kernels/lines/walk.hpp"
#include "weft/device/lines/arguments.hpp"

namespace weft::detail {

using LineProvider = Provider<LineProblem, LineWalk>;
/// A provider that names no other family is a reducer's. It scans, unless the axes are segments.
template <>
WorkPointer LineProvider::bind_kernel(const Request& request) const;

/// Every GPU gives a block this much shared memory unasked.
inline constexpr i64 plain_shared_bytes = 48 << 10;

inline u32 log2_of(i64 power_of_two) {
  return std::countr_zero(static_cast<u64>(power_of_two));
}

class LineWork : public KernelWork<LineProblem, LineWalk> {
 public:
  const LineWalk& walk() const { return kernel_plan(); }
  const HostLines& loops() const { return *static_cast<const HostLines*>(code().kernel.loaded); }
  const Forced& forced() const { return forced_by(options()); }

  /// Takes the work's launches, or only counts them.
  struct Launches {
    const Launcher* launcher;
    Workspace workspace;
    /// Each launch after the first is set up while the one before it runs.
    i64 count = 0;
  };

  void start(const Launcher& launcher, std::byte* workspace) const final;
  void describe(const Caption& caption, PlanFacts& facts) const override;
  virtual void launch_all(Launches& launches) const = 0;

 protected:
  using KernelWork::KernelWork;

  virtual void run_on_cpu() const = 0;
  /// Describes the work and its threads, in a text such as "a scan of lines of 4096".
  virtual std::string summary() const = 0;
  virtual std::string explain_threads() const = 0;

  /// Returns the size of a total, in whole words.
  i64 total_bytes() const { return round_up(code().reducer.accumulator_bytes, 4); }
  /// Cuts the kept axes into pieces of up to `room` items, which are vectors where those go across.
  Pieces items(i64 room) const;
  /// Returns how many of the kept axes a kernel walks. The host loops over any others.
  int kept_rank() const { return std::min(problem().rank, rank_capacity()) - problem().line_rank; }

  /// Sets the header's first members, and launches a pass over some items.
  template <class Header>
  void launch(Launches& launches, Header& header, const Pieces::Box& box, i64 blocks,
              i64 shared_bytes = 0, std::optional<i64> threads = {}) const {
    const Grid grid{static_cast<u32>(blocks), static_cast<u32>(threads.value_or(walk().threads)),
                    static_cast<u32>(shared_bytes),
                    launches.count++ != 0 || options().dependent_launch};
    if (launches.launcher != nullptr) {
      KernelLaunch next;
      next.grid = grid;
      body_for(box, grid, header).write(header, problem(), next);
      launches.launcher->start(code().kernel, next, {&problem(), launches.workspace});
    }
  }

 private:
  ReduceBody body_for(const Pieces::Box& box, Grid grid, LineHeader& header) const;
  int rank_capacity() const;
};

i64 positions_in(const Pieces::Box& box);

}  // namespace weft::detail
