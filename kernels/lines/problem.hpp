// The operands of a call that works along lines, brought to one set of axes.
#pragma once

#include "core/problem.hpp"
#include "weft/axes.hpp"
#include "weft/detail/prebuilt_lines.hpp"

namespace weft::detail {

/// The axes of a line come first, and then the kept ones. There is at least one of each kind, and
/// only a sort and its segments have a line of several. `shape` is that of the elements. The
/// outputs, and the inputs that only `finish` takes, have `results` positions along axis 0.
/// `count` is 0 only if there is nothing to write.
struct LineProblem : Problem {
  LineKernel kernel;
  int line_rank;
  i64 length;
  i64 results;
  i64 kept_count;
  /// The operand that the kept axes are ordered for, and that vectors are chosen for.
  int leader;
};

/// Says how a call's operands lie. Each has the rank of `shape`, or broadcasts to it.
struct Lines {
  LineKernel kernel;
  Dims shape;
  /// A bit for each axis of a line.
  u32 axes;
  i64 results;
  /// If the results are rows of a table, the elements from one to the next. That is then the
  /// stride of output 0, and of the last input, which is the table again.
  std::optional<i64> table_stride = std::nullopt;
};

/// Checks no shape and no overlap.
LineProblem make_line_problem(const Call& call, const Lines& lines);

/// Describes a call along one axis. `results` is the outputs' extent along it, unless that is the
/// inputs'. A user's call is checked in full, and a fusion's stage, whose last input has the
/// elements' shape, is not.
Lines lines_along(LineKernel kernel, const Call& call, const Axes& axes, bool is_stage,
                  std::optional<i64> results = std::nullopt);

}  // namespace weft::detail
