#include "fusion/execution.hpp"

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

constexpr i64 temporary_alignment = 256;
/// Far past any memory, and low enough that a sum of them cannot overflow.
constexpr i64 most_temporary_elements = i64{1} << 44;

/// Each lives from the first stage that writes it to the last that reads it.
std::vector<Tenant> lifetimes_of(const Schedule& schedule) {
  std::vector<Tenant> tenants;
  for (const Temporary& temporary : schedule.temporaries) {
    const i64 elements = layout_of(temporary.shape).size();
    if (elements > most_temporary_elements) {
      refuse(fusion_name, "{}, but its shape {} is past any memory", temporary.reason,
             to_text(temporary.shape));
    }
    tenants.push_back({elements * size_of(temporary.dtype), highest_integer<int>, 0});
  }
  for (int stage = 0; stage < std::ssize(schedule.stages); ++stage) {
    for (const auto* operands : {&schedule.stages[stage].outputs, &schedule.stages[stage].inputs}) {
      for (const StageOperand& operand : *operands) {
        if (operand.buffer.owner == Buffer::Owner::temporary) {
          Tenant& tenant = tenants[operand.buffer.index];
          tenant.first = std::min(tenant.first, stage);
          tenant.last = stage;
        }
      }
    }
  }
  return tenants;
}

const Operand& given_operand(Buffer buffer, const Execution::Operands& operands) {
  return buffer.owner == Buffer::Owner::output ? operands.outputs[buffer.index]
                                               : operands.inputs[buffer.index];
}

View laid_out(const View& whole, const View& layout) {
  return Internal::with_layout(whole, layout.shape(), layout.strides(), offset_of(layout));
}

}  // namespace

Execution::Execution(Schedule schedule, std::vector<i64> scalar_extents,
                     const KernelSource& kernel_of)
    : schedule_(std::move(schedule)),
      scalar_extents_(std::move(scalar_extents)),
      places_(lifetimes_of(schedule_)),
      temporary_bytes_(place_by_lifetime(places_, temporary_alignment)) {
  bool has_written = false;
  for (Stage& stage : schedule_.stages) {
    writes_outputs_early_ = has_written;
    has_written = has_written || stage.outputs[0].buffer.owner == Buffer::Owner::output;
    axes_.push_back(stage.axes());
    kernels_.push_back(kernel_of(stage));
    stage.program = {};
  }
}

View Execution::whole(Buffer buffer, const Operands& operands) const {
  if (buffer.owner != Buffer::Owner::temporary) {
    return given_operand(buffer, operands).view();
  }
  const Temporary& temporary = schedule_.temporaries[buffer.index];
  if (operands.temporaries == nullptr) {
    return View::placeholder(temporary.dtype, temporary.shape);
  }
  return {static_cast<std::byte*>(operands.temporaries) + places_[buffer.index].offset,
          temporary.dtype, temporary.shape};
}

Operand Execution::bind_tensor(const StageOperand& operand, const Operands& operands) const {
  if (operand.buffer.owner == Buffer::Owner::temporary) {
    return laid_out(whole(operand.buffer, operands), operand.layout);
  }
  const Operand& given = given_operand(operand.buffer, operands);
  if (role_of(given) == Role::list) {
    return given;
  }
  Operand tensor = laid_out(given.view(), operand.layout);
  if (operand.selectors.empty()) {
    return tensor;
  }
  std::vector<Selector> selectors;
  for (Selector selector : Internal::selectors(given)) {
    selector.view = laid_out(selector.view, operand.selectors[selectors.size()]);
    // The call's own check has shown that no other axis of an output has a stride of 0.
    selector.axes = 0;
    for (int axis = 0; axis < operand.layout.rank(); ++axis) {
      selector.axes |= operand.layout.strides()[axis] == 0 ? 1U << axis : 0;
    }
    selectors.push_back(selector);
  }
  return Internal::with_selectors(tensor, std::move(selectors));
}

Operand Execution::bind(const StageOperand& operand, const Operands& operands) const {
  const View& layout = operand.layout;
  switch (operand.form) {
    case StageOperand::Form::tensor:
      return bind_tensor(operand, operands);
    case StageOperand::Form::index:
      return Internal::index_operand(View(nullptr, DType::i64, layout.shape(), layout.strides()),
                                     offset_of(layout));
    case StageOperand::Form::scalar:
      return Internal::as_argument(operands.inputs[operand.buffer.index]);
    case StageOperand::Form::word:
      return arg(payload_of(operands.inputs[operand.buffer.index]).at(operand.number));
    case StageOperand::Form::address:
      return arg(reinterpret_cast<u64>(whole(operand.buffer, operands).data()));
    default:
      return arg(operand.number);
  }
}

StageCall Execution::call_of(int stage, const Operands& operands) const {
  StageCall call{out(), in(), axes_[stage], operands.options};
  for (const StageOperand& operand : schedule_.stages[stage].outputs) {
    call.outputs.push_back(bind(operand, operands));
  }
  for (const StageOperand& operand : schedule_.stages[stage].inputs) {
    call.inputs.push_back(bind(operand, operands));
  }
  // Every parameter names its own type, so T only has to be one that any mix of inputs allows.
  call.options.compute_type = DType::f32;
  if (std::optional<Workspace>& rest = call.options.workspace) {
    rest = {static_cast<std::byte*>(rest->data) + temporary_bytes(),
            rest->bytes - temporary_bytes()};
  }
  return call;
}

PlanDetails Execution::plan(const Target& target, const Operands& operands) const {
  PlanDetails details;
  details.explanation =
      text_of("Fusion on {}: {}\n", target.architecture, counted(stages(), "kernel"));
  for (const Temporary& temporary : schedule_.temporaries) {
    details.explanation += text_of("  {}, so it goes through workspace as {} {}\n",
                                   temporary.reason, temporary.dtype, to_text(temporary.shape));
  }
  std::vector<Plan> plans;
  for (int stage = 0; stage < stages(); ++stage) {
    const Plan& plan = plans.emplace_back(kernel(stage).plan(target, call_of(stage, operands)));
    details.explanation += text_of("kernel {}: {}", stage, plan.explain());
    details.bytes_moved += plan.bytes_moved();
    std::ranges::copy(PlanDetails::of(plan).kernels, std::back_inserter(details.kernels));
    std::ranges::copy(PlanDetails::of(plan).steps, std::back_inserter(details.steps));
  }
  details.workspace_bytes = [plans, own = temporary_bytes()] {
    std::size_t most = 0;
    for (const Plan& plan : plans) {
      most = std::max(most, plan.workspace_bytes());
    }
    return own + most;
  };
  return details;
}

}  // namespace weft::detail::fusion
