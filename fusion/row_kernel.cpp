#include <cstdio>

#include "api/run_map.hpp"
#include "backends/targets.hpp"
#include "core/support/environment.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"
#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/stage_kernel.hpp"
#include "kernels/rows/plan.hpp"
#include "pipeline/load_kernel.hpp"
#include "pipeline/plan_details.hpp"
#include "pipeline/prepared.hpp"

namespace weft::detail::fusion {
namespace {

void launch_rows(const Stream& stream, const RowPlan& plan, const void* kernel) {
  const Device& device = stream.device();
  if (environment().dump_plan) {
    std::fputs(plan.explain().c_str(), stderr);
  }
  if (environment().sync) {
    check_pointers(fusion_name, device, plan.problem());
  }
  KernelLaunch next;
  for (i64 i = 0; i < plan.launches(); ++i) {
    plan.write(i, next);
    Runtime::of(device).run_rows(device.index(), stream.native(), plan.problem(), next, kernel);
  }
  wait_if_asked(stream);
}

/// A plan whose kernel the device can launch.
struct LoadedPlan {
  RowPlan plan;
  const void* kernel;
  /// What it was planned for, which may be less than the target's.
  int cluster_blocks;
};

class RowKernel final : public StageKernel, public std::enable_shared_from_this<RowKernel> {
 public:
  RowKernel(Program program, const UserSource& preamble)
      : program_(std::move(program)),
        needs_(program_),
        user_(std::make_shared<const UserSource>(preamble)) {}

  RowPlan plan_for(const Target& target, int cluster_blocks, const StageCall& call) const {
    return {{fusion_name, call.outputs, call.inputs, false, nullptr},
            call.axes,
            needs_,
            target,
            cluster_blocks,
            call.options};
  }

  LoadedPlan load(const Device& device, const StageCall& call) const {
    const Target& target = device.target();
    LoadedPlan ready{plan_for(target, target.cluster_blocks, call), nullptr, target.cluster_blocks};
    for (;;) {
      const Loaded& loaded = kernel_for(ready.plan.variant(), device);
      if (ready.plan.variant().cluster <= loaded.cluster_blocks) {
        ready.kernel = loaded.kernel.get();
        return ready;
      }
      ready.cluster_blocks = static_cast<int>(power_of_two_below(loaded.cluster_blocks));
      ready.plan = plan_for(target, ready.cluster_blocks, call);
    }
  }

  void run(const Stream& stream, const StageCall& call) const override {
    const LoadedPlan loaded = load(stream.device(), call);
    launch_rows(stream, loaded.plan, loaded.kernel);
  }

  Launch prepare(const Device& device, const StageCall& call) const override;

  Plan plan(const Target& target, const StageCall& call) const override {
    const RowPlan planned = plan_for(target, target.cluster_blocks, call);
    return Plan(std::make_shared<PlanDetails>(PlanDetails{planned.explain(),
                                                          bytes_moved(planned.problem()),
                                                          {step_of(planned)},
                                                          {source(planned.variant(), target)}}));
  }

 private:
  struct Loaded {
    CachedKernel::Handle kernel;
    int cluster_blocks;
  };

  const Loaded& kernel_for(const RowVariant& variant, const Device& device) const {
    return loaded_.find_or_load(device, variant, [&] {
      const CachedKernel::Handle kernel = load_kernel(source(variant, device.target()), device);
      return Loaded{kernel, Runtime::of(device).allow_largest_blocks(device.index(), kernel.get(),
                                                                     variant.threads)};
    });
  }

  KernelSource source(const RowVariant& variant, const Target& target) const {
    Kernel kernel = build_kernel(program_, variant);
    verify(kernel);
    synchronise(kernel);
    verify(kernel);
    if (environment().dump_ir) {
      std::fputs(print(kernel).c_str(), stderr);
    }
    return {user_,
            {enclose_user_text(*user_, target, "prelude/fused_operations",
                               variant.on_cpu ? "rows/host_row" : "rows/gpu_row") +
                 emit_kernel(kernel),
             target, variant.fast_math, false},
            &compiler_for(target)};
  }

  Program program_;
  RowNeeds needs_;
  std::shared_ptr<const UserSource> user_;
  mutable LoadedKernels<RowVariant, Loaded> loaded_;
};

class PreparedRows final : public Prepared {
 public:
  PreparedRows(std::shared_ptr<const RowKernel> owner, const Device& device, const StageCall& call)
      : Prepared(fusion_name, device),
        owner_(std::move(owner)),
        axes_(call.axes),
        options_(call.options),
        first_(owner_->load(device, call)) {
    check_pointers(name(), device, first_.plan.problem());
  }

  void run(const Stream& stream) const override { launch_rows(stream, first_.plan, first_.kernel); }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    const RowPlan given = owner_->plan_for(device().target(), first_.cluster_blocks,
                                           {outputs, inputs, axes_, options_});
    if (!first_.plan.variant().serves(given.variant())) {
      refuse(name(),
             "these rows differ too much in length, strides or alignment from the prepared ones");
    }
    if (stream != nullptr) {
      launch_rows(*stream, given, first_.kernel);
    }
  }

 private:
  std::shared_ptr<const RowKernel> owner_;
  Axes axes_;
  Options options_;
  LoadedPlan first_;
};

Launch RowKernel::prepare(const Device& device, const StageCall& call) const {
  return Launch(std::make_shared<const PreparedRows>(shared_from_this(), device, call));
}

}  // namespace

std::shared_ptr<const StageKernel> make_row_kernel(const Program& program,
                                                   const UserSource& preamble) {
  return std::make_shared<RowKernel>(program, preamble);
}

}  // namespace weft::detail::fusion
