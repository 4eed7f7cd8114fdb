#include "fusion/execution.hpp"

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "core/support/integers.hpp"
#include "fusion/graph/shapes.hpp"

namespace weft::detail::fusion {
namespace {

constexpr i64 temporary_alignment = 256;
/// This is far past any memory, and low enough that a sum of them cannot overflow.
constexpr i64 most_temporary_elements = i64{1} << 44;

/// Each temporary lives from the first stage that writes it to the last that reads it.
std::vector<Placed> lifetimes_of(const Schedule& schedule) {
  std::vector<Placed> places;
  for (const Temporary& temporary : schedule.temporaries) {
    const i64 elements = BufferLayout(temporary.shape).size();
    if (elements > most_temporary_elements) {
      refuse(fusion_name, "{}, but its shape {} is past any memory", temporary.reason(),
             to_text(temporary.shape));
    }
    places.push_back({elements * size_of(temporary.dtype), highest_integer<int>, 0});
  }
  for (int stage = 0; stage < std::ssize(schedule.stages); ++stage) {
    for (const auto* operands : {&schedule.stages[stage].outputs, &schedule.stages[stage].inputs}) {
      for (const StageOperand& operand : *operands) {
        if (operand.buffer.owner == Buffer::Owner::temporary) {
          Placed& place = places[operand.buffer.index];
          place.first = std::min(place.first, stage);
          place.last = stage;
        }
      }
    }
  }
  return places;
}

const Operand& given_operand(Buffer buffer, const CheckedCall& call) {
  return buffer.owner == Buffer::Owner::output ? call.stored_outputs()[buffer.index]
                                               : call.stored_inputs()[buffer.index];
}

}  // namespace

Execution::Execution(Schedule schedule, std::vector<i64> scalar_extents,
                     const FunctionMaker& function_of)
    : schedule_(std::move(schedule)),
      scalar_extents_(std::move(scalar_extents)),
      places_(lifetimes_of(schedule_)),
      temporary_bytes_(place_by_lifetime(places_, temporary_alignment)) {
  for (Stage& stage : schedule_.stages) {
    axes_.push_back(stage.axes());
    functions_.push_back(function_of(stage));
    std::string().swap(stage.nest_source);
    stage.workings = nullptr;
  }
}

View Execution::whole(Buffer buffer, const CheckedCall& call, std::byte* temporaries) const {
  if (buffer.owner != Buffer::Owner::temporary) {
    return given_operand(buffer, call).view();
  }
  const Temporary& temporary = schedule_.temporaries[buffer.index];
  return Internal::unpacked(
      temporaries == nullptr
          ? View::placeholder(temporary.dtype, temporary.shape)
          : View(temporaries + places_[buffer.index].offset, temporary.dtype, temporary.shape));
}

Operand Execution::bind_tensor(const StageOperand& operand, const CheckedCall& call,
                               std::byte* temporaries) const {
  if (operand.buffer.owner == Buffer::Owner::temporary) {
    return Internal::laid_out(whole(operand.buffer, call, temporaries), operand.layout);
  }
  const Operand& given = given_operand(operand.buffer, call);
  if (role_of(given) == Role::list) {
    return given;
  }
  Operand tensor = Internal::laid_out(given.view(), operand.layout);
  if (operand.selectors.empty()) {
    return tensor;
  }
  std::vector<Selector> selectors;
  for (Selector selector : Internal::selectors(given)) {
    selector.view = Internal::laid_out(selector.view, operand.selectors[selectors.size()]);
    // The call's own check has shown that no other axis of an output has a stride of 0.
    selector.axes = 0;
    for (int axis = 0; axis < operand.layout.rank(); ++axis) {
      selector.axes |= operand.layout.strides()[axis] == 0 ? 1U << axis : 0;
    }
    selectors.push_back(selector);
  }
  // The graph itself adds to an output that is not indexed.
  return Internal::accumulated(Internal::with_selectors(tensor, std::move(selectors)),
                               Internal::is_accumulated(given) && index_of(given) != nullptr);
}

Operand Execution::bind_operand(const StageOperand& operand, const CheckedCall& call,
                                std::byte* temporaries) const {
  const BufferLayout& layout = operand.layout;
  switch (operand.kind) {
    case StageOperand::Kind::tensor:
      return bind_tensor(operand, call, temporaries);
    case StageOperand::Kind::index:
      return Internal::index_operand(View(nullptr, DType::i64, layout.shape(), layout.strides()),
                                     layout.offset());
    case StageOperand::Kind::scalar:
      return Internal::as_argument(call.inputs()[operand.buffer.index]);
    case StageOperand::Kind::word:
      return arg(payload_of(call.inputs()[operand.buffer.index]).at(operand.number));
    case StageOperand::Kind::address: {
      const View memory = whole(operand.buffer, call, temporaries);
      return arg(reinterpret_cast<u64>(memory.data()) +
                 (layout.offset() * size_of(memory.dtype())));
    }
    default:
      return arg(operand.number);
  }
}

void Execution::bind(int stage, const CheckedCall& call, std::byte* temporaries,
                     StageOperands& bound) const {
  for (const StageOperand& operand : schedule_.stages[stage].outputs) {
    bound.outputs.push_back(bind_operand(operand, call, temporaries));
  }
  for (const StageOperand& operand : schedule_.stages[stage].inputs) {
    bound.inputs.push_back(bind_operand(operand, call, temporaries));
  }
}

}  // namespace weft::detail::fusion
