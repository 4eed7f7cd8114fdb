#include "kernels/lists/set_reduce.hpp"

#include "core/internal.hpp"
#include "core/operand_checks.hpp"
#include "kernels/lists/batch_launches.hpp"
#include "kernels/lists/over_lists.hpp"
#include "weft/lists.hpp"

namespace weft::detail {
namespace {

/// Returns the call's outputs as lists of single elements, and checks that they overlap nothing.
Outputs outputs_of_sets(const Call& call, int sets) {
  Outputs lists = out();
  for (int i = 0; i < call.outputs.size(); ++i) {
    const Operand& output = call.outputs[i];
    check_role(call.name, output, true, i);
    const bool is_list = role_of(output) == Role::list;
    if (output.view().shape() != Dims{sets} ||
        (is_list && std::ssize(Internal::sets(output)) != sets) ||
        !Internal::selectors(output).empty() || Internal::is_accumulated(output)) {
      refuse(call.name,
             "output {} has shape {}, but a reduction of lists gives one element, or one for each "
             "of its {}",
             i, to_text(output.view().shape()), counted(sets, "set"));
    }
    std::vector<View> elements;
    elements.reserve(sets);
    for (int set = 0; set < sets; ++set) {
      elements.push_back(is_list ? Internal::sets(output)[set].reshape({})
                                 : output.view().select(0, set));
    }
    lists.push_back(list_of(std::move(elements)));
  }
  const SetSpans checked({call.name, lists, call.inputs, false, call.device}, sets);
  return lists;
}

class SetReduce final : public OverLists<ReduceWork> {
 public:
  /// `inputs_alone` is the request with no outputs, from which the sets get their shapes.
  SetReduce(const ReduceProvider& function, const Request& request, const Request& inputs_alone)
      : OverLists(function, inputs_alone) {
    const Call call = function.call_of(request);
    if (reduced_mask(call.name, request.axes, Dims{1}) != 1 || request.axes.offsets) {
      refuse(call.name, "a reduction of lists must be over all_axes");
    }
    const Outputs lists = outputs_of_sets(call, sets_.size());
    std::vector<std::vector<SetResult>> results;
    for (int set = 0; set < sets_.size(); ++set) {
      Outputs outputs = out();
      Inputs inputs = in();
      Outputs absent = out();
      sets_.bind(set, absent, inputs);
      SetResult result;
      for (const Operand& list : lists) {
        outputs.push_back(Internal::sets(list)[set]);
        result.addresses.push_back(Internal::address(Internal::sets(list)[set]));
      }
      ReduceProblem problem =
          make_reduce_problem({call.name, outputs, inputs, call.takes_position, nullptr}, all_axes,
                              request.options.batch_invariant);
      result.elements = problem.reduced_count;
      add_set(request, problem, result, results);
    }
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      write_launches(groups_[i], results[i]);
    }
  }

  bool is_empty() const override { return sets_.size() == 0; }
  /// One group or set after another has the whole workspace.
  std::size_t workspace_bytes() const override { return workspace_bytes_; }

  void start(const Launcher& launcher, std::byte* workspace) const override {
    const auto address = reinterpret_cast<u64>(workspace);
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      const Group& group = groups_[i];
      u64 next_part = address;
      for (const StoredLaunch& launch : group.launches) {
        const bool combines = next_part == address + group_bytes_[i];
        launcher.start(group.first.code().kernel,
                       place_parts(launch, combines ? address : next_part));
        next_part += combines ? 0 : launch.grid.blocks * part_bytes(group.first);
      }
    }
    for (const ReduceProblem& set : cpu_sets_) {
      alone_[0].run_on_cpu(set, nullptr);
    }
    for (std::size_t i = 0; i < alone_.size() && !on_cpu(); ++i) {
      alone_[i].start(launcher, workspace);
      if (alone_[i].plan().leaves_parts) {
        launcher.start(alone_[i].code().second_pass, place_parts(combinations_[i], address));
      }
    }
  }

  void describe(const Caption& caption, PlanFacts& facts) const override {
    describe_sets(
        caption,
        on_cpu() ? 0
                 : std::ranges::count_if(
                       alone_, [](const ReduceWork& work) { return work.plan().leaves_parts; }),
        facts);
    facts.explanation += "  each set has its own results\n";
    facts.add_bytes(caption);
  }

 private:
  static i64 part_bytes(const ReduceWork& work) {
    return round_up(work.code().reducer.accumulator_bytes, 4);
  }

  void add_set(const Request& request, ReduceProblem& set, const SetResult& result,
               std::vector<std::vector<SetResult>>& results) {
    const DType promoted = function_.check_types(set, request);
    const int group =
        add(request, set, promoted, !request.options.batch_invariant && set.reduced_count != 0);
    if (group >= 0) {
      results.resize(groups_.size());
      results[group].push_back(result);
    } else if (on_cpu()) {
      // Making its work is what refuses an empty set to a reducer that needs elements.
      if (set.reduced_count == 0) {
        const ReduceWork checked(function_, request, set, {}, promoted);
      }
      cpu_sets_.push_back(set);
    } else {
      const ReduceWork& work = alone_.back();
      workspace_bytes_ = std::max(workspace_bytes_, work.workspace_bytes());
      combinations_.push_back(write_combination(set, work.plan(), target_,
                                                work.code().reducer.accumulator_bytes,
                                                work.plan().teams.parts()));
    }
  }

  void write_launches(Group& group, std::span<const SetResult> results) {
    const ReduceWork& first = group.first;
    const int accumulator_bytes = first.code().reducer.accumulator_bytes;
    group.launches =
        write_reduce_batch(group.batch, first.problem(), first.plan(), target_, accumulator_bytes);
    std::size_t bytes = 0;
    for (const StoredLaunch& launch : group.launches) {
      bytes += launch.grid.blocks * part_bytes(first);
    }
    group_bytes_.push_back(bytes);
    workspace_bytes_ = std::max(workspace_bytes_, bytes);
    std::ranges::move(write_set_combinations(group.batch, results, first.problem(), first.plan(),
                                             target_, accumulator_bytes),
                      std::back_inserter(group.launches));
  }

  std::size_t workspace_bytes_ = 0;
  /// The size of the parts that each group leaves. Its launches after those are second passes.
  std::vector<std::size_t> group_bytes_;
  /// Has the second pass of each set that is launched alone.
  std::vector<StoredLaunch> combinations_;
  std::deque<ReduceProblem> cpu_sets_;
};

}  // namespace

WorkPointer reduce_each_set(const ReduceProvider& provider, const Request& request) {
  if (!any_is_list(out(), request.inputs)) {
    refuse(provider.name(), "an output is a list, but no input is");
  }
  const Outputs absent = out(std::nullopt);
  Request inputs_alone = request.for_step(absent, request.inputs, request.axes, nullptr);
  inputs_alone.is_memory_checked = request.is_memory_checked;
  return request.make<SetReduce>(provider, request, inputs_alone);
}

}  // namespace weft::detail
