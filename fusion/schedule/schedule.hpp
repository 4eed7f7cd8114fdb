// A graph, for one call's layouts, as a list of kernels.
#pragma once

#include <optional>
#include <span>

#include "core/layout.hpp"
#include "fusion/graph/graph.hpp"
#include "fusion/schedule/program.hpp"
#include "kernels/nest/work.hpp"
#include "weft/axes.hpp"
#include "weft/target.hpp"

namespace weft::detail::fusion {

/// One of the call's operands, or of the schedule's temporaries.
struct Buffer {
  enum class Owner : u8 { output, input, temporary };

  Owner owner;
  int index;

  auto operator<=>(const Buffer&) const = default;
};

/// What a kernel is given.
struct StageOperand {
  enum class Kind : u8 {
    tensor,   ///< `layout` within `buffer`.
    index,    ///< The offsets of `layout`, as numbers.
    scalar,   ///< The input that `buffer` names.
    word,     ///< Word `number` of that input, a generator.
    address,  ///< The address of `layout`'s offset in `buffer`. A gather reads `number` elements.
    number,
  };

  Kind kind;
  Buffer buffer;
  BufferLayout layout;
  i64 number = 0;
  /// The layouts of a tensor's selectors, which have the shape of its own.
  std::vector<BufferLayout> selectors = {};  // NOLINT(readability-redundant-member-init)

  bool has_layout() const { return kind == Kind::tensor || kind == Kind::index; }

  /// Applies `change` to each of its layouts. Returns nothing if that gives nothing for one.
  template <class Change>
  std::optional<StageOperand> viewed(Change change) const {
    StageOperand result = *this;
    for (int i = -1; i < std::ssize(selectors); ++i) {
      BufferLayout& own = i < 0 ? result.layout : result.selectors[i];
      const std::optional<BufferLayout> changed = change(own);
      if (!changed) {
        return std::nullopt;
      }
      own = *changed;
    }
    return result;
  }
};

/// Describes the whole of one of the call's tensors.
StageOperand whole_tensor(Buffer buffer, const Operand& given);

struct NestWorkings;

struct Stage {
  enum class Kernel : u8 {
    map,     ///< Pointwise.
    reduce,  ///< One round of reductions, with no tensor read or written after it but the results.
    rows,    ///< Any rounds of reductions over the same axes, with pointwise work between.
    lines,   ///< One round of work along an axis, with pointwise work before and after.
    nest,    ///< Anything that `nest` describes. Its program only lists the operations.
  };

  Kernel kernel;
  /// Each input with a layout has this shape. An output has it, or 1 on the reduced axes.
  Dims domain;
  bool has_reductions;
  u32 reduced_axes;
  std::vector<StageOperand> outputs;
  /// Those with a layout come first.
  std::vector<StageOperand> inputs;
  Program program;
  /// For work along lines, one of the nodes that do it, or else -1. `domain` is then the shape of
  /// the results, and the inputs of that work have the shape of its elements. The stage's last
  /// inputs are their positions along the lines, and then the offsets or the number of groups, if
  /// it takes them.
  int line = -1;
  std::shared_ptr<const NestPlan> nest = nullptr;
  // These two are large, so they are dropped once the stage has its function.
  std::string nest_source = {};  // NOLINT(readability-redundant-member-init)
  /// What the nest was written from, for tests to interpret. It refers to the request.
  std::shared_ptr<const NestWorkings> workings = nullptr;

  Axes axes() const;
  /// Returns the number of elements along the reduced axes.
  i64 row_length() const;
  bool varies_in_row(const BufferLayout& layout) const;
};

/// Why a value goes through memory between two kernels.
enum class Cut : u8 {
  gathered_from,
  joined,
  reshaped,
  other_axes,
  many_views,
  many_uses,
  many_operands,
  many_rounds,
  overwritten,
  over_lists,
  along_selector,
  unfit_rows,
  not_trailing,
  unfit_columns,
  few_long_rows,
  shared_widely,
  in_parts,
  along_lines,
  gives_offsets,
};

/// A value that goes through memory. It is dense.
struct Temporary {
  DType dtype;
  Dims shape;
  /// The user's name for the value, such as "sum" or "input 1".
  std::string name;
  Cut cut;

  /// Returns a text such as "sum is gathered from".
  std::string reason() const;
};

struct Schedule {
  std::vector<Stage> stages;
  std::vector<Temporary> temporaries;
  /// Whether it was chosen for one call's extents and alignments, in place of the plain one.
  bool is_merged = false;
};

struct ScheduleRequest {
  const Graph& graph;
  const std::vector<Dims>& shapes;
  const Outputs& outputs;
  const Inputs& inputs;
  /// For each input, the output that has exactly its elements, or -1.
  std::span<const int> overwritten_by;
  const Target& target;
  bool batch_invariant;
  const Forced& forced;
  /// Has a bit for each output whose bytes stand for pairs of the user's elements.
  u32 packed_outputs = 0;
};

/// Returns the step that a node's value needs before it is stored as `dtype`, if any. A store alone
/// would saturate an e5m2 infinity, and round a uniform number to 1.
std::optional<Pointwise> step_before_store(const Node& node, DType dtype);

/// Returns the output that has exactly the elements of an input that a stage reads, or -1.
int overwriter_of(const ScheduleRequest& request, const StageOperand& read);
/// Whether each of a stage's results is made by the thread that reads the inputs at its place.
bool keeps_places(const Stage& stage);
/// Whether a stage writes elements of the call's `output` in other threads than `read` them.
bool clashes(const Stage& stage, const StageOperand& read, int output);

/// Cuts a graph into maps, reductions and row kernels, whose code serves any extents.
Schedule make_schedule(const ScheduleRequest& request);

}  // namespace weft::detail::fusion
