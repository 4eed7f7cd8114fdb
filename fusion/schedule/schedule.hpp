// A graph, for one call's layouts, as a list of kernels.
#pragma once

#include <optional>
#include <span>

#include "fusion/graph/graph.hpp"
#include "fusion/schedule/program.hpp"
#include "weft/axes.hpp"
#include "weft/target.hpp"

namespace weft::detail::fusion {

/// One of the call's operands, or of the schedule's temporaries.
struct Buffer {
  enum class Owner : u8 { output, input, temporary };

  Owner owner;
  int index;

  friend bool operator==(const Buffer&, const Buffer&) = default;
};

/// What a kernel is given.
struct StageOperand {
  enum class Form : u8 {
    tensor,   ///< `layout` within `buffer`.
    index,    ///< The offsets of `layout`, as numbers.
    scalar,   ///< The input that `buffer` names.
    word,     ///< Word `number` of that input, a generator.
    address,  ///< Of `buffer`.
    number,
  };

  Form form;
  Buffer buffer;
  View layout;
  i64 number = 0;
  /// The layouts of a tensor's selectors, which have the shape of its own.
  std::vector<View> selectors = {};  // NOLINT(readability-redundant-member-init)

  bool has_layout() const { return form == Form::tensor || form == Form::index; }

  /// With `change` applied to each of its layouts. Nothing if that gives nothing for one.
  template <class Change>
  std::optional<StageOperand> viewed(Change change) const {
    StageOperand result = *this;
    for (int i = -1; i < std::ssize(selectors); ++i) {
      View& own = i < 0 ? result.layout : result.selectors[i];
      const std::optional<View> changed = change(own);
      if (!changed) {
        return std::nullopt;
      }
      own = *changed;
    }
    return result;
  }
};

/// All of one of the call's tensors.
StageOperand whole_tensor(Buffer buffer, const Operand& given);

struct Stage {
  enum class Kernel : u8 {
    map,     ///< Pointwise.
    reduce,  ///< One round of reductions, with no tensor read or written after it but the results.
    rows,    ///< Any rounds of reductions over the same axes, with pointwise work between.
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

  Axes axes() const;
  /// Of the reduced axes.
  i64 row_length() const;
  bool varies_in_row(const View& layout) const;
};

/// A value that goes through memory between two kernels. It is dense.
struct Temporary {
  DType dtype;
  Dims shape;
  /// Such as "sum is read along other axes".
  std::string reason;
};

struct Schedule {
  std::vector<Stage> stages;
  std::vector<Temporary> temporaries;
};

struct ScheduleRequest {
  const Graph& graph;
  const std::vector<Dims>& shapes;
  const Outputs& outputs;
  const Inputs& inputs;
  /// For each input, the output that has exactly its elements, or -1.
  std::span<const int> overwritten_by;
  /// The bytes of a row that a GPU can hold, or 0 for the CPU.
  i64 row_capacity;
  bool batch_invariant;
};

Schedule make_schedule(const ScheduleRequest& request);

}  // namespace weft::detail::fusion
