// Wraps a family's work for a call with lists. On a GPU, the sets that are one row share launches
// in batches, and each other set is the family's ordinary work.
#pragma once

#include <deque>

#include "kernels/common/family.hpp"
#include "kernels/lists/batch.hpp"

namespace weft::detail {

template <class SetWork>
class OverLists : public Work {
 protected:
  using SetProblem = SetWork::SetProblem;

  struct Group {
    template <class... Arguments>
    explicit Group(const Arguments&... arguments)
        : first(arguments...), batch(first.problem(), *first.plan().forced) {}

    /// The work of the batch's first set, whose plan and code serve them all.
    SetWork first;
    Batch batch;
    std::vector<StoredLaunch> launches;
  };

  OverLists(const SetWork::CodeProvider& function, const Request& request)
      : function_(function), target_(request.target), sets_(function.call_of(request)) {}

  bool on_cpu() const { return target_.vendor == Vendor::cpu; }

  /// Returns the number of the group that the set has joined, or -1.
  int add(const Request& request, const SetProblem& set, DType promoted, bool may_join_batch) {
    if (!on_cpu() && may_join_batch && set.rank == 1 && function_.has_batch_kernel(target_)) {
      const auto plan = function_.plan(set, request, Scope::batch);
      const auto found = std::ranges::find_if(groups_, [&](const Group& group) {
        return group.first.has_kernel_of(plan) && group.batch.has_strides_of(set);
      });
      const auto number = static_cast<int>(found - groups_.begin());
      (found != groups_.end() ? *found
                              : groups_.emplace_back(function_, request, set, plan, promoted))
          .batch.add(set);
      return number;
    }
    if (!on_cpu() || alone_.empty()) {
      alone_.emplace_back(function_, request, set, function_.plan(set, request, Scope::set),
                          promoted);
    }
    return -1;
  }

  /// Adds each distinct kernel to the facts, and the explanation's first line.
  void describe_sets(const Caption& caption, i64 more_launches, PlanFacts& facts) const {
    PlanFacts own;
    const auto add_kernel = [&](const SetWork& work, i64 launches) {
      std::optional<KernelSource> source = work.source();
      const auto is_same = [&](const KernelSource& known) {
        return known.request.source == source->request.source;
      };
      own.add_kernel(work, launches,
                     source && std::ranges::any_of(own.sources, is_same) ? std::nullopt : source);
    };
    for (const Group& group : groups_) {
      add_kernel(group.first, std::ssize(group.launches));
    }
    for (const SetWork& work : alone_) {
      add_kernel(work, work.launches());
    }
    const i64 launches = own.launches + more_launches;
    facts.explanation += text_of(
        "{} on {}: {} with {} in all{}\n", caption.title.empty() ? function_.name() : caption.title,
        target_.architecture, counted(sets_.size(), "set"), counted(sets_.elements(), "element"),
        on_cpu() ? ", one after another"
                 : text_of(", in {} {}", launches, launches == 1 ? "launch" : "launches"));
    facts.launches += launches;
    std::ranges::copy(own.kernels, std::back_inserter(facts.kernels));
    std::ranges::move(own.sources, std::back_inserter(facts.sources));
  }

  const SetWork::CodeProvider& function_;
  const Target& target_;
  OperandSets sets_;
  std::deque<Group> groups_;
  /// On the CPU this has only the first set, whose loops serve them all.
  std::deque<SetWork> alone_;
};

}  // namespace weft::detail
