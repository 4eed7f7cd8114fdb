#include <cstdio>

#include "api/fusion/stage_kernel.hpp"
#include "api/load_kernel.hpp"
#include "api/plan_details.hpp"
#include "api/prepared.hpp"
#include "api/run_map.hpp"
#include "api/targets.hpp"
#include "backends/gpu_runtime.hpp"
#include "core/environment.hpp"
#include "core/errors.hpp"
#include "jit/append_only_list.hpp"
#include "jit/fusion/emit_rows.hpp"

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
    GpuRuntime::of(device).start(device.index(), stream.native(), {kernel, nullptr}, next, nullptr);
  }
  wait_if_asked(stream);
}

class RowKernel final : public StageKernel, public std::enable_shared_from_this<RowKernel> {
 public:
  RowKernel(Program program, const std::string& preamble)
      : program_(std::move(program)),
        held_values_(count_held_values(program_)),
        user_(std::make_shared<const UserSource>(fusion_name, preamble)) {}

  RowPlan plan_for(const Target& target, const Outputs& outputs, const Inputs& inputs,
                   const Axes& axes, const Options& options) const {
    return {{fusion_name, outputs, inputs, false, nullptr},
            axes,
            program_,
            held_values_,
            target,
            options};
  }

  void run(const Stream& stream, const StageCall& call) const override {
    const RowPlan plan =
        plan_for(stream.device().target(), call.outputs, call.inputs, call.axes, call.options);
    launch_rows(stream, plan, kernel_for(plan.variant(), stream.device()));
  }

  Launch prepare(const Device& device, const StageCall& call) const override;

  Plan plan(const Target& target, const StageCall& call) const override {
    const RowPlan planned = plan_for(target, call.outputs, call.inputs, call.axes, call.options);
    return Plan(std::make_shared<PlanDetails>(PlanDetails{planned.explain(),
                                                          bytes_moved(planned.problem()),
                                                          {source(planned.variant(), target)},
                                                          nullptr}));
  }

 private:
  struct Loaded {
    Device device;
    RowVariant variant;
    const void* kernel;
  };

  KernelSource source(const RowVariant& variant, const Target& target) const {
    return {user_,
            {enclose_user_text(*user_, target, "jit/fused_operations", "row_work") +
                 emit_rows(program_, variant, target),
             target, variant.fast_math, false},
            &compiler_for(target)};
  }

  const void* kernel_for(const RowVariant& variant, const Device& device) const {
    const auto matches = [&](const Loaded& known) {
      return known.device == device && known.variant == variant;
    };
    if (const Loaded* known = loaded_.find(matches)) {
      count_memory_hit();
      return known->kernel;
    }
    return loaded_.add({device, variant, load_kernel(source(variant, device.target()), device)})
        .kernel;
  }

  Program program_;
  int held_values_;
  std::shared_ptr<const UserSource> user_;
  mutable AppendOnlyList<Loaded> loaded_;
};

class PreparedRows final : public Prepared {
 public:
  PreparedRows(std::shared_ptr<const RowKernel> owner, const Device& device, const StageCall& call)
      : Prepared(fusion_name, device),
        owner_(std::move(owner)),
        axes_(call.axes),
        options_(call.options),
        plan_(owner_->plan_for(device.target(), call.outputs, call.inputs, axes_, options_)) {
    check_pointers(name(), device, plan_.problem());
  }

  const RowVariant& variant() const { return plan_.variant(); }
  void set_kernel(const void* kernel) { kernel_ = kernel; }

  void run(const Stream& stream) const override { launch_rows(stream, plan_, kernel_); }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    const RowPlan given = owner_->plan_for(device().target(), outputs, inputs, axes_, options_);
    if (given.variant() != variant()) {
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
  const void* kernel_ = nullptr;
};

Launch RowKernel::prepare(const Device& device, const StageCall& call) const {
  const auto prepared = std::make_shared<PreparedRows>(shared_from_this(), device, call);
  prepared->set_kernel(kernel_for(prepared->variant(), device));
  return Launch(prepared);
}

}  // namespace

std::shared_ptr<const StageKernel> make_row_kernel(const Program& program,
                                                   const std::string& preamble) {
  return std::make_shared<RowKernel>(program, preamble);
}

}  // namespace weft::detail::fusion
