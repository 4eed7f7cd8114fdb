#include <cstdio>

#include "api/fusion/stage_kernel.hpp"
#include "api/load_kernel.hpp"
#include "api/plan_details.hpp"
#include "api/prepared.hpp"
#include "api/run_map.hpp"
#include "api/targets.hpp"
#include "core/environment.hpp"
#include "core/errors.hpp"
#include "jit/fusion/rows/kernel.hpp"
#include "jit/fusion/rows/plan.hpp"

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
  MapLaunch next;
  for (i64 i = 0; i < plan.launches(); ++i) {
    plan.write(i, next);
    Runtime::of(device).run_rows(device.index(), stream.native(), plan.problem(), next, kernel);
  }
  wait_if_asked(stream);
}

class RowKernel final : public StageKernel, public std::enable_shared_from_this<RowKernel> {
 public:
  RowKernel(Program program, const std::string& preamble)
      : program_(std::move(program)),
        needs_(program_),
        user_(std::make_shared<const UserSource>(fusion_name, preamble)) {}

  RowPlan plan_for(const Target& target, const StageCall& call) const {
    return {{fusion_name, call.outputs, call.inputs, false, nullptr},
            call.axes,
            needs_,
            target,
            call.options};
  }

  const void* kernel_for(const RowVariant& variant, const Device& device) const {
    return loaded_.find_or_load(device, variant, [&] {
      const void* kernel = load_kernel(source(variant, device.target()), device);
      Runtime::of(device).allow_largest_blocks(device.index(), kernel);
      return kernel;
    });
  }

  void run(const Stream& stream, const StageCall& call) const override {
    const RowPlan plan = plan_for(stream.device().target(), call);
    launch_rows(stream, plan, kernel_for(plan.variant(), stream.device()));
  }

  Launch prepare(const Device& device, const StageCall& call) const override;

  Plan plan(const Target& target, const StageCall& call) const override {
    const RowPlan planned = plan_for(target, call);
    return Plan(std::make_shared<PlanDetails>(PlanDetails{planned.explain(),
                                                          bytes_moved(planned.problem()),
                                                          {source(planned.variant(), target)},
                                                          nullptr}));
  }

 private:
  KernelSource source(const RowVariant& variant, const Target& target) const {
    Kernel kernel = build_kernel(program_, variant);
    verify(kernel);
    synchronise(kernel);
    verify(kernel);
    if (environment().dump_ir) {
      std::fputs(print(kernel).c_str(), stderr);
    }
    return {user_,
            {enclose_user_text(*user_, target, "jit/fused_operations",
                               variant.on_cpu ? "rows/host_row" : "rows/gpu_row") +
                 emit_kernel(kernel),
             target, variant.fast_math, false},
            &compiler_for(target)};
  }

  Program program_;
  RowNeeds needs_;
  std::shared_ptr<const UserSource> user_;
  mutable LoadedKernels<RowVariant> loaded_;
};

class PreparedRows final : public Prepared {
 public:
  PreparedRows(std::shared_ptr<const RowKernel> owner, const Device& device, const StageCall& call)
      : Prepared(fusion_name, device),
        owner_(std::move(owner)),
        axes_(call.axes),
        options_(call.options),
        plan_(owner_->plan_for(device.target(), call)),
        kernel_(owner_->kernel_for(plan_.variant(), device)) {
    check_pointers(name(), device, plan_.problem());
  }

  void run(const Stream& stream) const override { launch_rows(stream, plan_, kernel_); }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    const RowPlan given = owner_->plan_for(device().target(), {outputs, inputs, axes_, options_});
    if (given.variant() != plan_.variant()) {
      refuse(name(),
             "these rows differ too much in length, strides or alignment from the prepared ones");
    }
    if (stream != nullptr) {
      launch_rows(*stream, given, kernel_);
    }
  }

 private:
  std::shared_ptr<const RowKernel> owner_;
  Axes axes_;
  Options options_;
  RowPlan plan_;
  const void* kernel_;
};

Launch RowKernel::prepare(const Device& device, const StageCall& call) const {
  return Launch(std::make_shared<const PreparedRows>(shared_from_this(), device, call));
}

}  // namespace

std::shared_ptr<const StageKernel> make_row_kernel(const Program& program,
                                                   const std::string& preamble) {
  return std::make_shared<RowKernel>(program, preamble);
}

}  // namespace weft::detail::fusion
