// What the library may do with the public classes, and a user may not.
#pragma once

#include <span>

#include "core/layout.hpp"
#include "core/selectors.hpp"
#include "weft/device/operands/whole.hpp"
#include "weft/operands.hpp"

namespace weft::detail {

struct Internal {
  /// `offset` counts elements from the view's first.
  static View with_layout(const View& view, const Dims& shape, const Dims& strides, i64 offset) {
    return view.with_layout(shape, strides, offset);
  }

  static View laid_out(const View& view, const BufferLayout& layout) {
    return view.with_layout(layout.shape(), layout.strides(), layout.offset());
  }
  /// A view with no memory has one too, which tells its alignment.
  static u64 address(const View& view) { return view.address_; }

  static bool starts_within_byte(const View& view) { return view.starts_within_byte_; }
  /// Returns a view from the same byte on, with a byte or more for each element of `dtype`.
  static View unpacked(View view, DType dtype) {
    view.dtype_ = dtype;
    view.is_packed_ = false;
    view.starts_within_byte_ = false;
    return view;
  }
  static View unpacked(const View& view) { return unpacked(view, view.dtype()); }

  static void set_device(View& view, const std::optional<Device>& device) { view.device_ = device; }

  static std::span<const Selector> selectors(const Operand& operand) {
    return operand.selectors_ ? std::span(*operand.selectors_) : std::span<const Selector>();
  }
  static Operand with_selectors(Operand operand, std::vector<Selector> selectors) {
    operand.selectors_ = std::make_shared<const std::vector<Selector>>(std::move(selectors));
    return operand;
  }

  static bool is_accumulated(const Operand& operand) { return operand.is_accumulated_; }
  static Operand accumulated(Operand operand, bool is_so) {
    operand.is_accumulated_ = is_so;
    return operand;
  }

  /// Returns the views of a list, or the one view of a whole tensor.
  static std::span<const View> sets(const Operand& list) { return *list.sets_; }
  static Operand with_sets(const View& whole, std::vector<View> sets) {
    Operand list(whole);
    list.role_ = Role::list;
    list.sets_ = std::make_shared<const std::vector<View>>(std::move(sets));
    return list;
  }

  /// A kernel can take it as it is only if the view is dense.
  static Operand whole(const View& view) {
    Operand operand = with_sets(unpacked(View(nullptr, view.dtype(), {})), {view});
    operand.role_ = Role::whole;
    operand.payload_ = {address(view), static_cast<u64>(view.size()) |
                                           (static_cast<u64>(view.dtype()) << whole_size_bits)};
    return operand;
  }

  /// A tensor that has the selectors of `model`.
  static Operand with_view(const Operand& model, const View& view) {
    Operand tensor(view);
    tensor.selectors_ = model.selectors_;
    return tensor;
  }

  /// An input whose elements are `first` and their offsets in `layout`, a view of i64.
  static Operand index_operand(const View& layout, i64 first) {
    Operand operand(layout);
    operand.role_ = Role::index;
    operand.payload_[0] = static_cast<u64>(first);
    return operand;
  }

  /// A shard's generator keeps the whole shape in its view, with the origin in place of strides.
  static Operand with_shard(Operand generator, const Dims& whole, const Dims& origin) {
    generator.view_ = View(nullptr, DType::u64, whole, origin);
    return generator;
  }

  /// Makes a Value of a scalar whose dtype is known only at run time.
  template <class Value>
  static Value constant(const Operand& scalar) {
    return Value::from_constant(scalar);
  }

  template <class Fusion>
  static auto& function_of(Fusion& fusion) {
    return fusion.function_;
  }

  static Operand as_argument(Operand scalar) {
    scalar.role_ = Role::argument;
    return scalar;
  }
};

/// Whether a backward function gives a gradient for such an input.
inline bool has_gradient(Role role, DType dtype) {
  return (role == Role::tensor || role == Role::list) && kind_of(dtype) == Kind::floating;
}

inline bool is_generator(Role role) {
  return role == Role::generator || role == Role::generator_in_memory;
}

}  // namespace weft::detail
