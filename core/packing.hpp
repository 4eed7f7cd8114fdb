// 4-bit elements that lie two in a byte. Such a view is bytes with one packing axis, along which
// its elements are adjacent.
#pragma once

#include <cstddef>
#include <string_view>

#include "weft/operands.hpp"

namespace weft::detail {

/// Returns the axis along which a view's elements are adjacent, or -1. An axis of extent 1 counts
/// only if no other does.
int packing_axis(const View& view);

/// Returns the bytes that a view's elements take if they are dense.
inline i64 dense_bytes(const View& view) {
  return view.is_packed() ? (view.size() / 2) + (view.size() % 2)
                          : view.size() * size_of(view.dtype());
}

/// Returns a packed view as u8, with its packing axis halved. Refuses one that is not made of whole
/// bytes. `label` says which operand it is.
View bytes_of_packed(std::string_view call, std::string_view label, const View& view);
/// The same for an operand. Its indices and masks must select whole bytes too.
Operand bytes_of_packed(std::string_view call, std::string_view label, const Operand& operand);

/// Returns the elements that a view of integers holds, packed along the axis where those are
/// adjacent.
View packed_in(std::string_view call, const View& bytes, DType dtype);

/// Returns whether one of an operand's indices or masks changes along `axis` of `rank` axes.
bool is_selected_along(const Operand& operand, int axis, int rank);

// These two copy between packed elements and ones that have a byte each, on the CPU. `address` and
// `stride` count halves of bytes. The first starts with a whole byte, and fills its last one.

void pack_elements(u64 address, const std::byte* from, i64 count);
void unpack_elements(std::byte* to, u64 address, i64 stride, i64 count);

}  // namespace weft::detail
