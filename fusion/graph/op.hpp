// What a node of a graph, or an instruction of a program, does. Each kind of operation is a struct
// of its attributes, and its comment names its operands. A model is an operand that gives only its
// shape. An extent is an operand that has `is_extent` set, and whose value the host works out.
#pragma once

#include <bit>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "fusion/graph/operations.hpp"
#include "kernels/reduce/built_in_reducers.hpp"
#include "weft/detail/prebuilt_lines.hpp"

namespace weft::detail::fusion {

/// One of the function's inputs.
struct Input {
  int position;
  auto operator<=>(const Input&) const = default;
};

/// Its bits are those of the node's dtype, which is bool, i64, u64, f64 or c128.
struct Constant {
  Payload bits;
  auto operator<=>(const Constant&) const = default;
};

/// An operation of the table. Its operands broadcast.
struct Pointwise {
  OpId id;
  /// The type that it computes in, or converts to.
  DType type;
  /// The type that it converts from, where its spelling needs that.
  DType from = type;
  /// Its operand is a uniform random number, which rounding to `type` must not take up to 1.
  bool stays_below_one = false;
  auto operator<=>(const Pointwise&) const = default;
};

/// A function in one of the graph's sources. Its operands broadcast.
struct UserCall {
  int source;
  std::string entry;
  /// Its place among the graph's `calls`, or -1 if every parameter is `T`.
  int call;
  Cost cost;
  auto operator<=>(const UserCall&) const = default;
};

/// An extent of a model.
struct Extent {
  int axis;
  auto operator<=>(const Extent&) const = default;
};

/// Each element's position along an axis of a model.
struct IndexAlong {
  int axis;
  auto operator<=>(const IndexAlong&) const = default;
};

/// A word of random bits for each element of a model.
struct Random {
  /// The input that is the generator.
  int generator;
  bool is_in_memory;
  int draw;
  /// A draw of f64 takes two words.
  bool is_second_word;
  auto operator<=>(const Random&) const = default;
};

/// Its operands are the value, and then an extent for each axis, of which one may be -1.
struct Reshape {
  auto operator<=>(const Reshape&) const = default;
};

/// Its operands are the value, and then an extent for each axis.
struct Broadcast {
  auto operator<=>(const Broadcast&) const = default;
};

struct Squeeze {
  /// A bit for each axis that is dropped.
  u32 axes;
  auto operator<=>(const Squeeze&) const = default;
};

struct Permute {
  /// Returns the axes of the permutation that undoes it.
  Dims inverse() const {
    Dims undoing = axes;
    for (int axis = 0; axis < undoing.size(); ++axis) {
      undoing[static_cast<int>(axes[axis])] = axis;
    }
    return undoing;
  }

  std::vector<i64> axes;
  auto operator<=>(const Permute&) const = default;
};

/// Its operands are the value, and then extents: the step, and the start and the stop if it has
/// them.
struct Slice {
  int axis;
  bool has_start;
  bool has_stop;
  auto operator<=>(const Slice&) const = default;
};

/// One of so many equal pieces.
struct Split {
  int axis;
  int piece;
  int pieces;
  auto operator<=>(const Split&) const = default;
};

struct Concatenate {
  int axis;
  auto operator<=>(const Concatenate&) const = default;
};

/// Its operands are the source, the indices and the fill.
struct Gather {
  int axis;
  /// The dtype that the source has in memory, which only an instruction knows.
  DType stored = DType::f32;
  auto operator<=>(const Gather&) const = default;
};

/// Its result keeps the reduced axes, with extents of 1.
struct Reduce {
  /// The user's name for it, such as "var".
  std::string_view name;
  const BuiltInReducer* reducer;
  /// A bit for each axis that is reduced.
  u32 axes;
  /// The reducer's `T`.
  DType parameter;
  bool needs_elements;
  /// The bits of a variance's correction, which is a double.
  std::optional<u64> correction;

  int total_bytes() const { return reducer->total_bytes(parameter); }
  auto operator<=>(const Reduce&) const = default;
};

struct Graph;

/// One result of work along the lines of one axis. Its results are neighbouring nodes.
///
/// | Kernel | Operands | Results |
/// | `scan` | The values, which broadcast | One for each value |
/// | `segments` | The value and the offsets | One |
/// | `top` | The value, and an extent for how many to take | The values and their positions |
/// | `sort` | The keys, of rank 1, and an extent for the groups | The order and the offsets |
struct Along {
  /// Whether the two differ at most in which result they are.
  bool is_sibling_of(Along other) const {
    other.result = result;
    return *this == other;
  }

  std::string_view name;
  LineKernel kernel;
  int axis;
  int result = 0;
  bool is_exclusive = false;
  bool is_reversed = false;
  std::optional<Reduce> reduction = std::nullopt;
  /// In place of that, a scan may have a function of its earlier values and then its later ones.
  std::shared_ptr<const Graph> combine = nullptr;
  /// The same function with its Derived nodes.
  std::shared_ptr<const Graph> combine_as_traced = nullptr;
  auto operator<=>(const Along&) const = default;
};

/// Has the value of its first operand, but takes its gradient straight to some of the others. So an
/// operation that is made of several nodes has a derivative of its own. Simplifying removes it.
///
/// | Kind | The other operands |
/// | `partials` | Pairs of an argument and the derivative by it. A bool stands for 1 or 0 |
/// | `padded` | What was padded along `axis`, the width before it, and the constant |
/// | `rolled` | What was rolled along `axis`, and the distance |
struct Derived {
  enum class Kind : u8 { partials, padded, rolled };

  Kind kind;
  int axis = 0;
  auto operator<=>(const Derived&) const = default;
};

// Only a backward graph has the next three. They are replaced once a call's shapes are known.

/// Adds up its first operand along the axes that the second, a model, was broadcast along.
struct SumBack {
  auto operator<=>(const SumBack&) const = default;
};

/// Adds each of its first operand's elements to the place that a gather took it from. The others
/// are the gather's indices, and its source as a model.
struct AddBack {
  int axis;
  auto operator<=>(const AddBack&) const = default;
};

/// A gradient that cannot be computed, in the shape of a model. A call that wants it is refused.
struct NoGradient {
  std::string reason;
  auto operator<=>(const NoGradient&) const = default;
};

class Op : public std::variant<Input, Constant, Pointwise, UserCall, Extent, IndexAlong, Random,
                               Reshape, Broadcast, Squeeze, Permute, Slice, Split, Concatenate,
                               Gather, Reduce, Along, Derived, SumBack, AddBack, NoGradient> {
 public:
  using variant::variant;

  template <class... Kinds>
  bool is() const {
    return (std::holds_alternative<Kinds>(*this) || ...);
  }
  template <class Kind>
  const Kind& as() const {
    return std::get<Kind>(*this);
  }

  bool is(OpId id) const { return is<Pointwise>() && as<Pointwise>().id == id; }
  bool is_cast() const { return is(OpId::cast) || is(OpId::recast); }
  /// Whether each element depends only on the same element of its operands.
  bool is_elementwise() const { return is<Constant, Pointwise, UserCall>(); }
  bool is_view() const { return is<Reshape, Broadcast, Squeeze, Permute, Slice, Split>(); }
  Cost cost() const;
  /// Returns its name as the user wrote it, for messages.
  std::string name() const;
};

/// Returns the name and the attributes, for WEFT_DUMP_IR.
std::string print(const Op& op, DType dtype);

/// Returns the axes that have a bit in `mask`, in rising order.
inline Axes axes_in_mask(u32 mask) {
  Axes list;
  for (; mask != 0; mask &= mask - 1) {
    list.named.push_back(std::countr_zero(mask));
  }
  return list;
}

/// Returns whether a uniform number that is `held` could round up to 1 as a `dtype`.
inline bool could_round_to_one(DType held, DType dtype) {
  return kind_of(dtype) >= Kind::floating && size_of(component_of(dtype)) < size_of(held);
}

}  // namespace weft::detail::fusion
