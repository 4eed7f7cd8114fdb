// One thread's work as scalar instructions. A node is evaluated at a position by evaluating its
// operands at theirs, down to loads. So a view is never stored, and equal reads are made once.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "fusion/nest/context.hpp"

namespace weft::detail::fusion {

/// This bit among an atom's variables says that it depends on a position that was read.
inline constexpr u64 read_position_bit = u64{1} << 63;

/// Has a coordinate for each axis.
using Position = std::vector<Affine>;

struct Scalar {
  enum class Kind : u8 {
    computed,  ///< `op` of the arguments.
    argument,  ///< The call's input `number`.
    word,      ///< Word `index` of that input, a generator.
    load,      ///< The element at offset `index` of the stored node `number`.
    position,  ///< `index` as an integer.
    draw,  ///< The element's number for a generator: its arguments are that over 4, and the rest.
    negative,  ///< Whether `index` is.
    checked,   ///< Its argument if that is from 0 up to `number`, and else -1.
    fold,      ///< The result of the reduction `op`, over fold `number`.
  };

  Kind kind;
  DType type;
  i64 number = 0;
  /// For other kinds, it is a position that the value is taken to vary with.
  Affine index = 0;
  std::vector<int> arguments = {};  // NOLINT(readability-redundant-member-init)
  Op op = Input{};
  u64 variables = 0;
  /// The loads that must end, one after another, before it has its value.
  int depth = 0;
  /// The same for the folds that it waits for, itself included.
  int round = 0;
};

/// The elements that one thread gives to a reduction.
struct Fold {
  struct Batch {
    std::vector<int> values;
    /// The first value's place along the reduced axes. The others follow it.
    Affine place;
    /// The batch counts only where this is negative.
    Affine guard = -1;
  };

  std::vector<Batch> batches;
  /// The neighbouring threads that share the reduction.
  int team = 1;
  i64 count = 0;
};

class ScalarProgram {
 public:
  /// Decides which elements of a reduction's operand this thread takes, and evaluates them.
  using Folder = std::function<Fold(int reduction, const Position& kept)>;

  /// It is `Unfit` once it has more than `most_scalars`.
  ScalarProgram(const NestContext& given, int most_scalars)
      : context(given), most_scalars_(most_scalars) {}

  /// Returns the scalar that has a node's element. The position must be within the node's shape.
  int evaluate(int node, const Position& at);
  /// The same, but it computes the node even if that is stored.
  int compute(int node, const Position& at);
  int add_computed(const Op& op, DType type, std::vector<int> arguments);

  Affine flatten(const Position& at, const Dims& shape) const;
  Position unflatten(Affine flat, const Dims& shape);
  Position reshaped(const Position& at, const Dims& from, const Dims& to);
  Affine offset_of(const Position& at, const BufferLayout& layout) const;
  /// Returns the position in a reduction's operand of element `place` along the reduced axes.
  Position within_reduction(int reduction, const Position& kept, const Affine& place);

  const NestContext& context;
  Algebra algebra;
  std::vector<Scalar> scalars;
  std::vector<Fold> folds;
  Folder folder;
  /// The scalars of each node that is a division, by their divisor.
  std::map<std::pair<int, int>, std::set<int>> divisions;
  /// For each node that has been computed, at how many positions.
  std::map<int, int> evaluations;
  /// Past so many, a node is only counted, and the program is of no use but to say so. A node that
  /// only moves or converts elements may have four times as many.
  int most_evaluations = highest_integer<int> / 4;
  bool is_overworked(int node) const;

 private:
  int add(Scalar scalar);
  int add_position(const Affine& index, DType type) {
    return add({Scalar::Kind::position, type, 0, index});
  }
  int choose(const Affine& test, int if_negative, int otherwise);
  Position under_view(int view, const Position& at);
  /// Follows views down to a node that is stored or is none.
  std::pair<int, Position> through_views(int node, Position at);
  int elementwise(int node, const Position& at);
  std::optional<Affine> as_position(int scalar) const;
  std::optional<Affine> position_arithmetic(const Op& op, const std::vector<int>& arguments);
  int joined(int node, const Position& at);
  int gathered(int node, const Position& at);
  int drawn(int node, const Position& at);

  int most_scalars_;
  int nesting_ = 0;
  std::map<std::pair<int, Position>, int> evaluated_;
  std::map<std::tuple<Scalar::Kind, std::vector<int>, i64, DType, Affine, Op>, int> known_;
};

}  // namespace weft::detail::fusion
