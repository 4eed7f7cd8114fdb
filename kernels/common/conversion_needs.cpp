#include "kernels/common/conversion_needs.hpp"

#include "core/internal.hpp"
#include "core/lists/operand_sets.hpp"
#include "core/packing.hpp"
#include "core/support/errors.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft::detail {
namespace {

bool is_rare(const Operand& operand) {
  return contains(rare_dtypes, operand.view().dtype());
}

/// A map walks along output 0, and a thread must have both halves of each byte that it writes.
bool can_write_packed(const Request& request, const Storages& storages, const View& output) {
  const int axis = packing_axis(output);
  const View& leader = request.outputs[0].view();
  // The map's own checks refuse the other layouts.
  if (axis < 0 || output.size() == 0 || leader.shape() != output.shape()) {
    return true;
  }
  const auto splits_bytes = [&](const Operand& operand) {
    return is_selected_along(operand, axis, output.rank());
  };
  return storages.packed_vector != 0 && output.shape()[axis] % storages.packed_vector == 0 &&
         leader.strides()[axis] == 1 && std::ranges::none_of(request.outputs, splits_bytes) &&
         std::ranges::none_of(request.inputs, splits_bytes);
}

}  // namespace

bool has_rare_dtype(const Request& request) {
  return std::ranges::any_of(request.outputs, is_rare) ||
         std::ranges::any_of(request.inputs, is_rare);
}

std::optional<DType> converted_dtype(std::string_view call, const Request& request,
                                     const Storages& storages, bool is_output, int position) {
  const Operand& operand = is_output ? request.outputs[position] : request.inputs[position];
  const View& view = operand.view();
  if (!is_rare(operand) || (role_of(operand) != Role::tensor && role_of(operand) != Role::list)) {
    return std::nullopt;
  }
  const std::string label = operand_label(is_output ? Use::output : Use::input, position, -1);
  const int place = is_output ? position : request.outputs.size() + storages.skipped + position;
  const bool is_unnamed =
      place < std::ssize(storages.served) && !contains(storages.served[place], view.dtype());
  const bool is_over_lists = any_is_list(request.outputs, request.inputs);
  if (view.is_packed()) {
    bytes_of_packed(call, label, operand);
    if (is_over_lists) {
      refuse(call, "{} is packed {}, which a call with lists does not allow", label, view.dtype());
    }
  }
  if (!is_unnamed &&
      (!view.is_packed() ||
       (storages.is_map && (!is_output || can_write_packed(request, storages, view))))) {
    return std::nullopt;
  }
  // An index that is out of range leaves elements of a map's outputs as they were.
  const bool is_indexed = is_output
                              ? storages.is_map && std::ranges::any_of(request.inputs, index_of)
                              : index_of(operand) != nullptr;
  if (is_over_lists || is_indexed) {
    refuse(
        call,
        "{} is {}, which must be converted in a pass of its own, and lists and indexed inputs do "
        "not allow that; {}",
        label, view.dtype(),
        is_unnamed ? text_of("name it in the call, as <weft::{}>", view.dtype()) : "use a Fusion");
  }
  return is_unnamed ? storages.declared[place] : view.dtype();
}

}  // namespace weft::detail
