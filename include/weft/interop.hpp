// Views of other libraries' tensors. Their types are recognised by their members, so any version of
// the user's own headers works.
#pragma once

#include <concepts>
#include <cstdint>

#include "weft/view.hpp"

namespace weft {
namespace detail {

/// A DLTensor's fields, in plain types.
struct DlpackFields {
  void* data;
  std::uint64_t byte_offset;
  int device_type;
  int device_id;
  int type_code;
  int bits;
  int lanes;
  int rank;
  const std::int64_t* shape;
  const std::int64_t* strides;
  std::uint64_t flags = 0;
};

View view_of_dlpack(const DlpackFields& tensor);
void check_dlpack_version(std::uint32_t major);

template <class Tensor>
DlpackFields dlpack_fields(const Tensor& tensor) {
  if constexpr (requires { tensor.version; }) {
    // Another major version may have its other members elsewhere.
    check_dlpack_version(tensor.version.major);
    DlpackFields fields = dlpack_fields(tensor.dl_tensor);
    fields.flags = tensor.flags;
    return fields;
  } else if constexpr (requires { tensor.dl_tensor; }) {
    return dlpack_fields(tensor.dl_tensor);
  } else {
    return {tensor.data,
            tensor.byte_offset,
            static_cast<int>(tensor.device.device_type),
            tensor.device.device_id,
            tensor.dtype.code,
            tensor.dtype.bits,
            tensor.dtype.lanes,
            tensor.ndim,
            tensor.shape,
            tensor.strides};
  }
}

template <class Tensor>
concept DlpackTensor = requires(const Tensor& tensor) { tensor.byte_offset; } ||
                       requires(const Tensor& tensor) { tensor.dl_tensor.byte_offset; };

/// Requires plain pointers and references, because weft reads memory without the span's accessor.
template <class Span>
concept PlainMdspan = Element<typename Span::element_type> &&
                      std::same_as<typename Span::data_handle_type, typename Span::element_type*> &&
                      std::same_as<typename Span::reference, typename Span::element_type&>;

}  // namespace detail

/// Returns a view of a `DLTensor`, `DLManagedTensor` or `DLManagedTensorVersioned`, which the
/// caller still owns. The view is read-only if the tensor is marked read-only, or as a copy.
template <detail::DlpackTensor Tensor>
View from_dlpack(const Tensor& tensor) {
  return detail::view_of_dlpack(detail::dlpack_fields(tensor));
}

/// Returns a view of an `mdspan` with any strided layout. Const elements give a read-only view.
template <detail::PlainMdspan Span>
  requires(Span::is_always_strided())
View from_mdspan(const Span& span) {
  // NOLINTBEGIN(misc-const-correctness): they change unless the rank is 0.
  Dims shape;
  Dims strides;
  // NOLINTEND(misc-const-correctness)
  if constexpr (Span::rank() > 0) {
    for (typename Span::rank_type axis = 0; axis < Span::rank(); ++axis) {
      shape.push_back(span.extent(axis));
      strides.push_back(span.stride(axis));
    }
  }
  // A layout need not put its first element at offset 0.
  const auto offset_of_first = [&]<int... Axis>(detail::Indices<Axis...> /*axes*/) {
    return span.mapping()(typename Span::index_type{0 * Axis}...);
  };
  const auto first = span.size() == 0 ? 0 : offset_of_first(detail::IndicesUpTo<Span::rank()>{});
  return View(span.data_handle() + first, shape, strides);
}

}  // namespace weft
