#include "pipeline/memory_checks.hpp"

#include "core/internal.hpp"
#include "core/overlap/footprints.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

/// Calls `visit(name, begin, end)` with the addresses that each view of a call spans.
template <class Visitor>
void for_each_span(std::string_view call, const Request& request, Visitor visit) {
  const Call unplaced{call, request.outputs, request.inputs, false, nullptr};
  const auto visit_view = [&](const View& view, ViewName name) {
    if (view.data() != nullptr && view.size() != 0) {
      const ViewFootprint footprint(unplaced, view, name);
      const ProblemOperand& operand = footprint.operand();
      visit(name, operand.address() + operand.range.lowest,
            operand.address() + operand.range.highest + size_of(operand.dtype));
    }
  };
  const auto visit_operand = [&](const Operand& operand, ViewName name) {
    if (role_of(operand) == Role::tensor) {
      visit_view(reachable_view(operand), name);
    } else if (role_of(operand) == Role::generator_in_memory) {
      visit(name, payload_of(operand)[0], payload_of(operand)[0] + sizeof(Philox));
    } else if (role_of(operand) == Role::whole) {
      visit_view(Internal::sets(operand)[0], name);
    } else if (role_of(operand) == Role::list) {
      for (const View& view : Internal::sets(operand)) {
        ++name.set;
        visit_view(view, name);
      }
    }
    for (const Selector& selector : Internal::selectors(operand)) {
      visit_view(selector.view, {Use::selector, -1});
    }
  };
  for (int i = 0; i < request.outputs.size(); ++i) {
    visit_operand(request.outputs[i], {Use::output, i});
  }
  for (int i = 0; i < request.inputs.size(); ++i) {
    visit_operand(request.inputs[i], {Use::input, i});
  }
  if (request.axes.offsets) {
    visit_view(*request.axes.offsets, {Use::selector, -1});
  }
}

}  // namespace

void check_workspace(std::string_view name, const Request& request, std::size_t needed) {
  if (needed == 0 || !request.options.workspace) {
    return;
  }
  const Workspace given = *request.options.workspace;
  const auto address = reinterpret_cast<u64>(given.data);
  if (given.bytes < needed) {
    refuse(name, "the workspace has {} bytes, but this call needs {}", given.bytes, needed);
  }
  if (address == 0 || address % widest_access != 0) {
    refuse(name, "the workspace's address {:#x} is null, or is not aligned to {} bytes", address,
           widest_access);
  }
  for_each_span(name, request, [&](ViewName view, u64 begin, u64 end) {
    if (begin < address + needed && address < end) {
      refuse(name, "the workspace lies within the span of {}",
             operand_label(view.use, view.position, view.set));
    }
  });
}

void check_pointers(std::string_view name, const Request& request, const Work& work) {
  if (work.is_empty()) {
    return;
  }
  const Device& device = *request.device;
  const auto can_reach = [&](u64 address) {
    return Runtime::of(device).can_reach(device.index(), address);
  };
  for_each_span(name, request, [&](ViewName view, u64 begin, u64 end) {
    for (const u64 address : {begin, end - 1}) {
      if (!can_reach(address)) {
        refuse(name, "{} has an element at {:#x}, which is not memory that {} can reach",
               operand_label(view.use, view.position, view.set), address, device.name());
      }
    }
  });
  if (const std::optional<Workspace>& given = request.options.workspace;
      given && work.all_workspace_bytes() != 0 && !can_reach(reinterpret_cast<u64>(given->data))) {
    refuse(name, "the workspace is not memory that {} can reach", device.name());
  }
}

}  // namespace weft::detail
