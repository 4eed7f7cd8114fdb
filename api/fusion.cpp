#include "weft/fusion.hpp"

#include "core/support/errors.hpp"
#include "fusion/call_checks.hpp"
#include "fusion/fusion_state.hpp"
#include "pipeline/owned_stream.hpp"
#include "pipeline/prepared.hpp"
#include "weft/tensor.hpp"

namespace weft {
namespace detail::fusion {
namespace {

/// Where one call's temporaries are.
class TemporaryMemory {
 public:
  /// With no stream, it is memory for checks and set-up alone.
  TemporaryMemory(const Execution& execution, const CheckedCall& call, const Options& options,
                  const Stream* stream) {
    const std::size_t bytes = execution.temporary_bytes();
    if (bytes == 0) {
      return;
    }
    if (options.workspace) {
      call.check_workspace(*options.workspace, bytes);
      data_ = options.workspace->data;
    } else if (stream != nullptr && call.device()->is_gpu()) {
      data_ = lease_.emplace(*stream, bytes).data();
    } else {
      data_ = tensor_.emplace(*call.device(), DType::u8, Dims{bytes}).data();
    }
  }

  void* data() const { return data_; }

 private:
  std::optional<WorkspaceLease> lease_;
  std::optional<Tensor> tensor_;
  void* data_ = nullptr;
};

std::vector<Launch> prepare_stages(const Execution& execution, const CheckedCall& call,
                                   const Options& options) {
  const TemporaryMemory memory(execution, call, options, nullptr);
  std::vector<Launch> launches;
  launches.reserve(execution.stages());
  for (int stage = 0; stage < execution.stages(); ++stage) {
    launches.push_back(execution.kernel(stage).prepare(
        *call.device(),
        execution.call_of(stage, {call.outputs(), call.inputs(), options, memory.data()})));
  }
  return launches;
}

class PreparedFusion final : public Prepared {
 public:
  // NOLINTBEGIN(modernize-pass-by-value): moving these would copy them too.
  PreparedFusion(std::shared_ptr<FusionState> state, const Device& chosen, const Outputs& outputs,
                 const Inputs& inputs, const Options& options)
      : Prepared(fusion_name, chosen),
        state_(std::move(state)),
        outputs_(outputs),
        inputs_(inputs),
        call_(outputs_, inputs_, &device()),
        options_(options),
        execution_(state_->execution_for(call_, device().target(), options)),
        launches_(prepare_stages(*execution_, call_, options)) {}
  // NOLINTEND(modernize-pass-by-value)

  void run(const Stream& stream) const override {
    if (execution_->temporary_bytes() == 0 || options_.workspace) {
      for (const Launch& launch : launches_) {
        launch(stream);
      }
    } else {
      launch_stages(stream, *execution_, call_);
    }
  }

  void run_on(const Stream* stream, const Outputs& outputs, const Inputs& inputs) const override {
    const CheckedCall call(outputs, inputs, &device());
    const auto execution = state_->execution_for(call, device().target(), options_);
    bool has_same_kernels = execution->stages() == execution_->stages();
    for (int stage = 0; has_same_kernels && stage < execution->stages(); ++stage) {
      has_same_kernels = &execution->kernel(stage) == &execution_->kernel(stage) &&
                         execution->axes(stage) == execution_->axes(stage);
    }
    if (!has_same_kernels && execution->stages() != 0) {
      refuse(name(), "these operands need other kernels than the prepared ones");
    }
    if (stream == nullptr || execution->stages() > 1) {
      check_stages(*execution, call);
    }
    if (stream != nullptr) {
      launch_stages(*stream, *execution, call);
    }
  }

 private:
  void check_stages(const Execution& execution, const CheckedCall& call) const {
    // The checks need only an address that no operand has.
    void* memory = reinterpret_cast<void*>(u64{1} << 60);  // NOLINT(performance-no-int-to-ptr)
    if (options_.workspace) {
      memory = TemporaryMemory(execution, call, options_, nullptr).data();
    }
    for (int stage = 0; stage < execution.stages(); ++stage) {
      const StageCall given =
          execution.call_of(stage, {call.outputs(), call.inputs(), options_, memory});
      if (!launches_[stage].accepts(given.outputs, given.inputs)) {
        refuse(name(), "prepared kernel {} cannot serve these layouts or dtypes", stage);
      }
    }
  }

  void launch_stages(const Stream& stream, const Execution& execution,
                     const CheckedCall& call) const {
    const TemporaryMemory memory(execution, call, options_, &stream);
    for (int stage = 0; stage < execution.stages(); ++stage) {
      const StageCall given =
          execution.call_of(stage, {call.outputs(), call.inputs(), options_, memory.data()});
      launches_[stage](stream, given.outputs, given.inputs);
    }
  }

  std::shared_ptr<FusionState> state_;
  Outputs outputs_;
  Inputs inputs_;
  CheckedCall call_;
  Options options_;
  std::shared_ptr<const Execution> execution_;
  std::vector<Launch> launches_;
};

}  // namespace
}  // namespace detail::fusion

std::shared_ptr<detail::FusionState> Fusion::make_state(detail::TracedFunction function) {
  return std::make_shared<detail::FusionState>(std::move(function));
}

void Fusion::operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                        const Options& options) const {
  const Device& device = stream.device();
  const detail::fusion::CheckedCall call(outputs, inputs, &device);
  const auto execution = state_->execution_for(call, device.target(), options);
  // A compile that fails must leave every output as it was.
  if (execution->may_fail_after_writing()) {
    detail::fusion::prepare_stages(*execution, call, options);
    execution->note_compiled();
  }
  const detail::fusion::TemporaryMemory memory(*execution, call, options, &stream);
  const detail::fusion::Execution::Operands operands{call.outputs(), call.inputs(), options,
                                                     memory.data()};
  for (int stage = 0; stage < execution->stages(); ++stage) {
    execution->kernel(stage).run(stream, execution->call_of(stage, operands));
  }
}

Launch Fusion::prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                       const Options& options) const {
  return Launch(std::make_shared<const detail::fusion::PreparedFusion>(state_, device, outputs,
                                                                       inputs, options));
}

Plan Fusion::plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
                  const Options& options) const {
  Options planned = options;
  planned.workspace.reset();
  const detail::fusion::CheckedCall call(outputs, inputs, nullptr);
  auto details = std::make_shared<detail::PlanDetails>(
      state_->execution_for(call, target, planned)
          ->plan(target, {call.outputs(), call.inputs(), planned, nullptr}));
  details->probes = state_->trace_for(call.outputs(), call.inputs()).probes(target);
  return Plan(details);
}

std::int64_t Fusion::draws(const Inputs& inputs) const {
  return state_->trace_for(out(), inputs).graph().draws;
}

}  // namespace weft
