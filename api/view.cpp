#include "weft/view.hpp"

#include <bit>

#include "core/dtype_names.hpp"
#include "core/internal.hpp"
#include "core/support/errors.hpp"

namespace weft {

using detail::BufferLayout;
using detail::checked_product;
using detail::element_count;
using detail::Internal;
using detail::refuse;
using detail::to_text;

View::View(detail::UntypedPointer data, DType dtype, const Dims& shape)
    : View(data, dtype, shape, BufferLayout::dense_strides(shape)) {}

View::View(detail::UntypedPointer data, DType dtype, const Dims& shape, const Dims& strides)
    : address_(reinterpret_cast<std::uintptr_t>(data.data)),
      size_(element_count("View", shape)),
      dtype_(dtype),
      has_memory_(data.data != nullptr),
      read_only_(data.read_only),
      is_packed_(bits_of(dtype) < 8),
      shape_(shape),
      strides_(strides) {
  detail::check_dtype("View", dtype);
  if (strides.size() != shape.size()) {
    refuse("View", "the shape {} and the strides {} differ in length", to_text(shape),
           to_text(strides));
  }
}

View View::placeholder(DType dtype, const Dims& shape, int alignment) {
  if (alignment <= 0 || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    refuse("placeholder", "the alignment {} is not a power of two", alignment);
  }
  View view(nullptr, dtype, shape);
  view.address_ = alignment;
  return view;
}

View View::with_layout(const Dims& shape, const Dims& strides, std::int64_t offset) const {
  View view = *this;
  view.size_ = element_count("View", shape);
  view.shape_ = shape;
  view.strides_ = strides;
  if (view.size_ != 0 && is_packed_) {
    const int halves = static_cast<int>(offset & 1) + (starts_within_byte_ ? 1 : 0);
    view.address_ += (offset >> 1) + (halves / 2);
    view.starts_within_byte_ = halves == 1;
  } else if (view.size_ != 0) {
    view.address_ += checked_product("View", offset, size_of(dtype_));
  }
  return view;
}

View View::slice(int axis, std::optional<std::int64_t> start, std::optional<std::int64_t> stop,
                 std::int64_t step) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).slice(axis, start, stop, step));
}

View View::select(int axis, std::int64_t index) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).select(axis, index));
}

View View::permute(const Dims& axes) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).permute(axes));
}

View View::flip(int axis) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).flip(axis));
}

View View::reshape(const Dims& shape) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).reshape(shape));
}

View View::broadcast_to(const Dims& shape) const {
  return Internal::laid_out(*this, BufferLayout(shape_, strides_).broadcast_to(shape));
}

View View::bit_cast(DType dtype) const {
  detail::check_dtype("bit_cast", dtype);
  const bool keeps_elements = bits_of(dtype) == bits_of(dtype_);
  const int old_size = is_packed_ || keeps_elements ? bits_of(dtype_) : 8 * size_of(dtype_);
  const int new_size = bits_of(dtype);
  if (starts_within_byte_ && !keeps_elements) {
    refuse("bit_cast", "a view of {} is sliced within a byte, so it cannot become {}", dtype_,
           dtype);
  }
  Dims shape = shape_;
  Dims strides = strides_;
  const int last = rank() - 1;
  bool fits = old_size == new_size || (last >= 0 && (strides[last] == 1 || shape[last] <= 1));
  for (int axis = 0; axis <= last && fits && old_size != new_size; ++axis) {
    std::int64_t& count = axis == last ? shape[axis] : strides[axis];
    const std::int64_t bits = checked_product("bit_cast", count, old_size);
    fits = bits % new_size == 0 || (axis != last && shape[axis] <= 1);
    count = bits / new_size;
    strides[last] = 1;
  }
  if (!fits) {
    refuse("bit_cast", "a view of {} with shape {} and strides {} has no whole rows of {}", dtype_,
           to_text(shape_), to_text(strides_), dtype);
  }
  View view = with_layout(shape, strides, 0);
  view.dtype_ = dtype;
  view.is_packed_ = keeps_elements ? is_packed_ : new_size < 8;
  return view;
}

}  // namespace weft
