#include "kernels/lists/list_map.hpp"

#include <cstdio>

#include "api/run_map.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/support/environment.hpp"
#include "kernels/lists/batch_launches.hpp"
#include "kernels/map/explain.hpp"
#include "pipeline/plan_details.hpp"

namespace weft::detail {

ListMap::ListMap(const Call& call, const Target& target, const Form& form)
    : target_(target), form_(form), sets_(call), whole_(make_problem(sets_.whole())) {
  form.check_types(whole_);
  sets_.for_each(whole_, make_problem, [&](const Problem& problem) { add(problem); });
  for (BatchPart& part : batches_) {
    part.launches = write_map_batch(part.batch, part.problem, part.plan, target);
  }
}

void ListMap::add(const Problem& problem) {
  bytes_moved_ += bytes_moved(problem);
  const bool on_cpu = target_.vendor == Vendor::cpu;
  const std::optional<MapPlan> shared =
      !on_cpu && problem.rank == 1 ? form_.plan_batch(problem) : std::nullopt;
  if (!shared) {
    if (!on_cpu || others_.empty()) {
      others_.push_back({problem, form_.plan(problem), {}});
    }
    return;
  }
  const auto found = std::ranges::find_if(batches_, [&](const BatchPart& part) {
    return part.plan.prebuilt == shared->prebuilt && part.plan.cut == shared->cut &&
           part.plan.operands == shared->operands && part.batch.has_strides_of(problem);
  });
  BatchPart& part = found != batches_.end()
                        ? *found
                        : batches_.emplace_back(BatchPart{
                              {problem, *shared, {}}, Batch(problem, *shared->forced), {}});
  part.batch.add(problem);
}

void ListMap::load(const Device& device, Compiling compiling) {
  const auto load_one = [&](Part& part) {
    part.code = form_.load(part.problem, part.plan, device, compiling);
  };
  std::ranges::for_each(batches_, load_one);
  std::ranges::for_each(others_, load_one);
}

void ListMap::run(const Stream& stream) const {
  const Device& device = stream.device();
  if (environment().dump_plan) {
    std::fputs(explain().c_str(), stderr);
  }
  if (environment().sync) {
    check_pointers(sets_.whole().name, device, sets_.spans());
  }
  const auto run_alone = [&](const Problem& problem, const Part& part) {
    Runtime::of(device).run_map(device.index(), stream.native(), problem, part.plan, part.code);
  };
  if (!device.is_gpu()) {
    sets_.for_each(whole_, make_problem,
                   [&](const Problem& problem) { run_alone(problem, others_[0]); });
    return;
  }
  for (const BatchPart& part : batches_) {
    for (const ListLaunch& launch : part.launches) {
      GpuRuntime::of(device).start(device.index(), stream.native(),
                                   GpuRuntime::kernel_of(part.plan, part.code), launch,
                                   part.code.function);
    }
  }
  for (const Part& part : others_) {
    run_alone(part.problem, part);
  }
  wait_if_asked(stream);
}

std::string ListMap::explain() const {
  i64 launches = 0;
  std::string parts;
  for (const BatchPart& part : batches_) {
    launches += std::ssize(part.launches);
    const std::string name = text_of("{} in a batch, the first", counted(part.batch.sets(), "set"));
    parts += explain_map(name, part.problem, part.plan, target_);
  }
  if (target_.vendor != Vendor::cpu && !others_.empty()) {
    for (const Part& part : others_) {
      launches += MapLaunches(part.problem, part.plan).count();
    }
    parts += explain_map(text_of("{} alone, the first", counted(std::ssize(others_), "set")),
                         others_[0].problem, others_[0].plan, target_);
  }
  return explain_sets(sets_.whole().name, sets_, target_, launches) + parts;
}

Plan ListMap::plan() const {
  auto details = std::make_shared<PlanDetails>(
      PlanDetails{.explanation = explain(), .bytes_moved = bytes_moved_});
  const auto add_source = [&](const Part& part) {
    add_kernel(form_.source(part.problem, part.plan), details->kernels);
    details->steps.push_back(step_of(part.problem, part.plan, target_));
  };
  std::ranges::for_each(batches_, add_source);
  std::ranges::for_each(others_, add_source);
  return Plan(details);
}

}  // namespace weft::detail
