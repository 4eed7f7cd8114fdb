#include "core/packing.hpp"

#include <algorithm>

#include "core/broadcast.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

std::byte* byte_at(u64 address) {
  return reinterpret_cast<std::byte*>(address / 2);  // NOLINT(performance-no-int-to-ptr)
}

/// Returns the view with half of its elements along `axis`, and the same strides.
View first_half(const View& view, int axis) {
  return view.slice(axis, 0, (view.shape()[axis] + 1) / 2);
}

}  // namespace

int packing_axis(const View& view) {
  int single = -1;
  for (int axis = view.rank() - 1; axis >= 0; --axis) {
    // Any stride serves an empty view.
    if ((view.strides()[axis] == 1 && view.shape()[axis] != 1) || view.size() == 0) {
      return axis;
    }
    single = single < 0 && view.shape()[axis] == 1 && view.strides()[axis] == 1 ? axis : single;
  }
  return single;
}

View bytes_of_packed(std::string_view call, std::string_view label, const View& view) {
  const auto refuse_layout = [&](std::string_view reason) {
    refuse(call, "{} is {} with shape {} and strides {}, packed two in a byte, but {}", label,
           view.dtype(), to_text(view.shape()), to_text(view.strides()), reason);
  };
  const int axis = packing_axis(view);
  if (axis < 0) {
    refuse_layout(view.size() == 1 ? "its one element is an odd extent"
                                   : "its packing axis is strided: no axis has a stride of 1");
  }
  if (view.shape()[axis] % 2 != 0) {
    refuse_layout(text_of("its packing axis {} has an odd extent", axis));
  }
  Dims shape = view.shape();
  Dims strides = view.strides();
  bool is_cut = Internal::starts_within_byte(view);
  for (int other = 0; other < view.rank(); ++other) {
    is_cut = is_cut || (other != axis && shape[other] > 1 && strides[other] % 2 != 0);
    (other == axis ? shape : strides)[other] /= 2;
  }
  if (is_cut && view.size() != 0) {
    refuse_layout("it is sliced within a byte: a row starts at an odd element");
  }
  return Internal::with_layout(Internal::unpacked(view, DType::u8), shape, strides, 0);
}

Operand bytes_of_packed(std::string_view call, std::string_view label, const Operand& operand) {
  const View& view = operand.view();
  const Selector* index = index_of(operand);
  if (index != nullptr && index->extent > 1 && index->stride % 2 != 0) {
    refuse(call,
           "{} is packed {}, and is indexed within a byte: the indexed axis has a stride of {}",
           label, view.dtype(), index->stride);
  }
  const View bytes = bytes_of_packed(call, label, view);
  const int axis = packing_axis(view);
  if (is_selected_along(operand, axis, view.rank())) {
    refuse(call, "{} is packed {}, and is masked within a byte: its mask changes along axis {}",
           label, view.dtype(), axis);
  }
  if (Internal::selectors(operand).empty()) {
    return Internal::accumulated(bytes, Internal::is_accumulated(operand));
  }
  std::vector<Selector> selectors;
  for (Selector selector : Internal::selectors(operand)) {
    selector.view = first_half(selector.view.broadcast_to(view.shape()), axis);
    selector.stride /= 2;
    selectors.push_back(selector);
  }
  return Internal::accumulated(Internal::with_selectors(bytes, std::move(selectors)),
                               Internal::is_accumulated(operand));
}

View packed_in(std::string_view call, const View& bytes, DType dtype) {
  if (bytes.rank() == 0) {
    return bytes.reshape({1}).bit_cast(dtype);
  }
  const int last = bytes.rank() - 1;
  const int adjacent = bytes.strides()[last] == 1 ? last : packing_axis(bytes);
  if (adjacent < 0 && bytes.shape()[last] != 1) {
    refuse(call, "the packing axis of {} is strided: what holds it has shape {} and strides {}",
           dtype, to_text(bytes.shape()), to_text(bytes.strides()));
  }
  Dims order;
  for (int axis = 0; axis <= last; ++axis) {
    order.push_back(axis);
  }
  std::swap(order[adjacent < 0 ? last : adjacent], order[last]);
  return bytes.permute(order).bit_cast(dtype).permute(order);
}

bool is_selected_along(const Operand& operand, int axis, int rank) {
  return std::ranges::any_of(Internal::selectors(operand), [&](const Selector& selector) {
    return broadcast_stride(selector.view, rank, axis) != 0;
  });
}

void pack_elements(u64 address, const std::byte* from, i64 count) {
  std::byte* const to = byte_at(address);
  for (i64 i = 0; i < count / 2; ++i) {
    to[i] = (from[2 * i] & std::byte{15}) | (from[(2 * i) + 1] << 4);
  }
  if (count % 2 != 0) {
    to[count / 2] = from[count - 1] & std::byte{15};
  }
}

void unpack_elements(std::byte* to, u64 address, i64 stride, i64 count) {
  // The compiler vectorises the loop over whole bytes.
  const i64 pairs = stride == 1 && address % 2 == 0 ? count / 2 : 0;
  const std::byte* const from = byte_at(address);
  for (i64 i = 0; i < pairs; ++i) {
    to[2 * i] = from[i] & std::byte{15};
    to[(2 * i) + 1] = from[i] >> 4;
  }
  for (i64 i = 2 * pairs; i < count; ++i) {
    const u64 place = address + (i * stride);
    to[i] = (*byte_at(place) >> (place % 2 * 4)) & std::byte{15};
  }
}

}  // namespace weft::detail
