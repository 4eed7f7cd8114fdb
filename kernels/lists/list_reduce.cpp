#include "kernels/lists/list_reduce.hpp"

#include <cstdio>

#include "api/run_map.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/support/environment.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/lists/batch_launches.hpp"
#include "kernels/reduce/cpu_runner.hpp"
#include "pipeline/owned_stream.hpp"
#include "pipeline/plan_details.hpp"

namespace weft::detail {

ListReduce::ListReduce(const Call& call, const Target& target, const Form& form)
    : target_(target), form_(form), sets_(call) {
  if (any_is_list(call.outputs, in())) {
    refuse(call.name, "an output is a list, but a reduction of lists gives one total for them all");
  }
  whole_ = make_reduce_problem(sets_.whole(), form.axes, form.options.batch_invariant);
  if (whole_.reduced_axes != 1) {
    refuse(call.name, "a reduction of lists must be over all_axes");
  }
  form.check_types(whole_);
  if (sets_.elements() == 0) {
    add_alone(whole_);
  }
  bytes_moved_ = whole_.bytes_moved() - whole_.input_bytes();
  for_each_set([&](const ReduceProblem& problem) { add(problem); });
}

ReduceProblem ListReduce::problem_of(const Call& call) const {
  return make_reduce_problem(call, all_axes, form_.options.batch_invariant);
}

template <class Visitor>
void ListReduce::for_each_set(Visitor visit) const {
  sets_.for_each(
      whole_, [&](const Call& call) { return problem_of(call); },
      [&](ReduceProblem& problem) {
        problem.reduced_count = problem.count;
        visit(problem);
      });
}

void ListReduce::add(const ReduceProblem& problem) {
  bytes_moved_ += problem.input_bytes();
  // Which batch a row joins depends on its alignment, and that would change the order of the parts.
  const bool may_join =
      target_.vendor != Vendor::cpu && problem.rank == 1 && !form_.options.batch_invariant;
  const std::optional<ReduceWalk> walk =
      may_join ? form_.walk_batch(problem, target_) : std::nullopt;
  if (!walk) {
    if (target_.vendor != Vendor::cpu || others_.empty()) {
      add_alone(problem);
    }
    return;
  }
  auto found = std::ranges::find_if(batches_, [&](const BatchPart& part) {
    return part.first.plan.walk == *walk && part.batch.has_strides_of(problem);
  });
  if (found == batches_.end()) {
    batches_.push_back({{sets_.whole().name, problem, form_.options},
                        Batch(problem, forced_by(form_.options)),
                        {}});
    found = std::prev(batches_.end());
    found->first.plan.walk = *walk;
  }
  found->batch.add(problem);
}

void ListReduce::add_alone(const ReduceProblem& problem) {
  Reduction& part = others_.emplace_back(sets_.whole().name, problem, form_.options);
  part.workspace.reset();
  part.plan.leaves_parts = sets_.elements() != 0;
  if (target_.vendor != Vendor::cpu) {
    part.plan.walk = form_.walk(problem);
  }
}

void ListReduce::load(const Device& device, Compiling compiling) {
  ReducerFacts facts{};
  for (BatchPart& part : batches_) {
    facts = form_.load(part.first, device, compiling);
  }
  for (Reduction& part : others_) {
    facts = form_.load(part, device, compiling);
  }
  bind(facts);
  if (const std::optional<Workspace>& given = form_.options.workspace;
      given && workspace_bytes_ != 0) {
    sets_.spans().check_workspace(sets_.whole().name, *given, workspace_bytes_);
    check_workspace_is_reached(sets_.whole().name, *given, device);
  }
}

void ListReduce::bind(ReducerFacts facts) {
  part_bytes_ = round_up(facts.accumulator_bytes, 4);
  i64 parts = 0;
  for (Reduction& part : others_) {
    part.bind(target_, facts);
    if (target_.vendor != Vendor::cpu && part.plan.leaves_parts) {
      part.plan.teams.workspace_bytes = part.plan.teams.parts() * part_bytes_;
      parts += part.plan.teams.parts();
    }
  }
  for (BatchPart& part : batches_) {
    part.launches = write_reduce_batch(part.batch, part.first.problem, part.first.plan, target_,
                                       facts.accumulator_bytes);
    for (const ListLaunch& launch : part.launches) {
      parts += launch.grid.blocks;
    }
  }
  workspace_bytes_ = parts * part_bytes_;
  if (parts != 0) {
    combination_ =
        write_combination(whole_, any_part().plan, target_, facts.accumulator_bytes, parts);
  }
}

void ListReduce::run(const Stream& stream) const {
  if (sets_.elements() == 0) {
    others_[0].run(stream);
    return;
  }
  if (environment().dump_plan) {
    std::fputs(explain().c_str(), stderr);
  }
  if (environment().sync) {
    check_pointers(sets_.whole().name, stream.device(), sets_.spans());
  }
  stream.device().is_gpu() ? run_on_gpu(stream) : run_on_cpu(stream.device());
  wait_if_asked(stream);
}

void ListReduce::run_on_cpu(const Device& device) const {
  const Reduction& first = others_[0];
  const int total_bytes = first.code.loops->facts.accumulator_bytes;
  std::vector<std::byte> totals;
  for_each_set([&](const ReduceProblem& problem) {
    totals.resize(totals.size() + total_bytes);
    Runtime::of(device).run_reduce(device.index(), nullptr, problem, first.plan, first.code,
                                   &totals[totals.size() - total_bytes]);
  });
  host::finish_totals(whole_, *first.code.loops, first.code.reducer, totals);
}

void ListReduce::run_on_gpu(const Stream& stream) const {
  const int device = stream.device().index();
  GpuRuntime& runtime = GpuRuntime::of(stream.device());
  std::optional<WorkspaceLease> lease;
  auto* const first_part = static_cast<std::byte*>(
      form_.options.workspace ? form_.options.workspace->data
                              : lease.emplace(stream, workspace_bytes_).data());
  const auto start = [&](GpuKernel kernel, const ListLaunch& launch, const std::byte* parts) {
    runtime.start(device, stream.native(), kernel,
                  place_parts(launch, reinterpret_cast<u64>(parts)), any_part().code.reducer);
  };
  std::byte* next_part = first_part;
  for (const BatchPart& part : batches_) {
    for (const ListLaunch& launch : part.launches) {
      start(part.first.code.first_pass, launch, next_part);
      next_part += launch.grid.blocks * part_bytes_;
    }
  }
  for (const Reduction& part : others_) {
    runtime.run_reduce(device, stream.native(), part.problem, part.plan, part.code, next_part);
    next_part += part.plan.teams.workspace_bytes;
  }
  start(any_part().code.second_pass, combination_, first_part);
}

std::string ListReduce::explain() const {
  i64 launches = sets_.elements() == 0 ? 0 : 1;
  i64 batched = 0;
  for (const BatchPart& part : batches_) {
    launches += std::ssize(part.launches);
    batched += part.batch.sets();
  }
  if (target_.vendor == Vendor::cpu) {
    return explain_sets(sets_.whole().name, sets_, target_, 0);
  }
  for (const Reduction& part : others_) {
    launches += ReduceLaunches(part.problem, part.plan, 0).count();
  }
  return explain_sets(sets_.whole().name, sets_, target_, launches) +
         text_of("  {} in batches, and {} alone\n  the last launch combines their totals\n",
                 counted(batched, "set"), others_.size());
}

Plan ListReduce::plan(const Call& call, const Target& target, std::shared_ptr<const Form> form,
                      ReducerFacts facts) {
  ListReduce planned(call, target, *form);
  planned.bind(facts);
  auto details = std::make_shared<PlanDetails>(
      PlanDetails{.explanation = planned.explain(), .bytes_moved = planned.bytes_moved_});
  for (const BatchPart& part : planned.batches_) {
    add_kernel(form->source(part.first, target), details->kernels);
    details->steps.push_back(step_of(part.first.problem, part.first.plan, target));
  }
  for (const Reduction& part : planned.others_) {
    add_kernel(form->source(part, target), details->kernels);
    details->steps.push_back(step_of(part.problem, part.plan, target));
  }
  if (details->kernels.empty() || target.vendor == Vendor::cpu) {
    details->workspace_bytes = [bytes = planned.workspace_bytes_] { return bytes; };
    return Plan(details);
  }
  details->workspace_bytes = [name = std::string(call.name), outputs = call.outputs,
                              inputs = call.inputs, indexed = call.takes_position, form = std::move(form),
                              kernel = details->kernels[0]] {
    ListReduce exact({name, outputs, inputs, indexed, nullptr}, kernel.request.target, *form);
    exact.bind(read_facts(CachedKernel::compile(kernel).binary).reducer);
    return exact.workspace_bytes_;
  };
  return Plan(details);
}

}  // namespace weft::detail
