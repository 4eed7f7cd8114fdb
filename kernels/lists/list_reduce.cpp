// A reduction across lists. Each batch, and each other set, leaves partial totals in the workspace,
// and one more launch combines them all.
#include "kernels/lists/batch_launches.hpp"
#include "kernels/lists/over_lists.hpp"
#include "kernels/lists/set_reduce.hpp"
#include "kernels/reduce/work.hpp"

namespace weft::detail {
namespace {

class ListReduce final : public OverLists<ReduceWork> {
 public:
  ListReduce(const ReduceProvider& function, const Request& request)
      : OverLists(function, request), batch_invariant_(request.options.batch_invariant) {
    whole_ = make_reduce_problem(sets_.whole(), request.axes, batch_invariant_);
    if (whole_.reduced_axes != 1) {
      refuse(function.name(), "a reduction of lists must be over all_axes");
    }
    const DType promoted = function.check_types(whole_, request);
    if (sets_.elements() == 0) {
      add(request, whole_, promoted, false);
      return;
    }
    // Which batch a set joins depends on its alignment, and that would change the order of the
    // parts.
    for_each_set([&](const ReduceProblem& set) { add(request, set, promoted, !batch_invariant_); });
    if (!on_cpu()) {
      write_launches();
    }
  }

  bool is_empty() const override { return false; }
  std::size_t workspace_bytes() const override {
    return sets_.elements() == 0 ? alone_[0].workspace_bytes() : parts_ * part_bytes();
  }

  void start(const Launcher& launcher, std::byte* workspace) const override {
    if (sets_.elements() == 0) {
      alone_[0].start(launcher, workspace);
      return;
    }
    if (on_cpu()) {
      run_on_cpu();
      return;
    }
    std::byte* next_part = workspace;
    for (const Group& group : groups_) {
      for (const StoredLaunch& launch : group.launches) {
        launcher.start(group.first.code().kernel,
                       place_parts(launch, reinterpret_cast<u64>(next_part)));
        next_part += launch.grid.blocks * part_bytes();
      }
    }
    for (const ReduceWork& work : alone_) {
      work.start(launcher, next_part);
      next_part += work.workspace_bytes();
    }
    launcher.start(any_set().code().second_pass,
                   place_parts(combination_, reinterpret_cast<u64>(workspace)));
  }

  void describe(const Caption& caption, PlanFacts& facts) const override {
    describe_sets(caption, parts_ != 0 ? 1 : 0, facts);
    if (parts_ != 0) {
      i64 batched = 0;
      for (const Group& group : groups_) {
        batched += group.batch.sets();
      }
      facts.explanation +=
          text_of("  {} in batches, and {} alone\n  the last launch combines their totals\n",
                  counted(batched, "set"), alone_.size());
    }
    facts.add_bytes(caption);
  }

 private:
  template <class Visitor>
  void for_each_set(Visitor visit) const {
    sets_.for_each(
        whole_,
        [&](const Call& call) { return make_reduce_problem(call, all_axes, batch_invariant_); },
        [&](ReduceProblem& set) {
          set.reduced_count = set.count;
          visit(set);
        });
  }

  const ReduceWork& any_set() const { return groups_.empty() ? alone_[0] : groups_[0].first; }
  i64 part_bytes() const { return round_up(any_set().code().reducer.accumulator_bytes, 4); }

  void write_launches() {
    const int accumulator_bytes = any_set().code().reducer.accumulator_bytes;
    for (const ReduceWork& work : alone_) {
      parts_ += work.plan().teams.parts();
    }
    for (Group& group : groups_) {
      group.launches = write_reduce_batch(group.batch, group.first.problem(), group.first.plan(),
                                          target_, accumulator_bytes);
      for (const StoredLaunch& launch : group.launches) {
        parts_ += launch.grid.blocks;
      }
    }
    combination_ = write_combination(whole_, any_set().plan(), target_, accumulator_bytes, parts_);
  }

  void run_on_cpu() const {
    const ReduceWork& first = alone_[0];
    const int total_bytes = first.loops().facts.accumulator_bytes;
    std::vector<std::byte> totals;
    for_each_set([&](const ReduceProblem& set) {
      totals.resize(totals.size() + total_bytes);
      first.run_on_cpu(set, &totals[totals.size() - total_bytes]);
    });
    first.finish_on_cpu(whole_, totals);
  }

  bool batch_invariant_;
  ReduceProblem whole_;
  i64 parts_ = 0;
  StoredLaunch combination_{};
};

}  // namespace

WorkPointer ReduceWork::over_lists(const ReduceProvider& provider, const Request& request) {
  const bool is_for_each = std::ranges::any_of(request.outputs, [](const Operand& output) {
    return role_of(output) == Role::list || output.view().size() != 1;
  });
  return is_for_each ? reduce_each_set(provider, request)
                     : request.make<ListReduce>(provider, request);
}

}  // namespace weft::detail
