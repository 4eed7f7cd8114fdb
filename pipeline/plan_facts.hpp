// What work says of itself, for a Plan and for WEFT_DUMP_PLAN.
#pragma once

#include <string>
#include <vector>

#include "core/problem.hpp"
#include "jit/cache/kernel_cache.hpp"

namespace weft::detail {

class Work;

/// How an explanation is to speak of some work. A fusion gives each of its stages one of its own.
struct Caption {
  /// Replaces the function's name, unless it is empty.
  std::string title;
  /// If there are any, these name the outputs and then the inputs. An empty one is not shown.
  std::vector<std::string> labels;
  i64 bytes_moved = 0;
  /// Describes memory that the kernel reads, but that is none of its operands.
  std::string more_lines;

  std::string label_of(const Problem& problem, const ProblemOperand& operand) const;
  /// Returns the explanation's line for an operand, which ends with `details`.
  std::string line_for(const Problem& problem, const ProblemOperand& operand,
                       std::string_view details) const;
};

/// Returns a range of a problem's extents as the user sees axes, with the outermost first.
std::string text_of_extents(std::span<const i64> extents);

struct PlanFacts {
  std::string explanation;
  /// Each of these is the work of one kernel, from which a test can read the family's plan.
  std::vector<const Work*> kernels;
  i64 launches = 0;
  i64 bytes_moved = 0;
  /// The generated source of the kernels that are compiled at run time.
  std::vector<KernelSource> sources;
  /// What else a shipped folder needs: the probes that learn the types which source text declares,
  /// and the plain kernels that stand in for merged ones.
  std::vector<KernelSource> other_sources;

  void add_kernel(const Work& work, i64 its_launches, std::optional<KernelSource> source);
  /// Ends the explanation of a family's work.
  void add_bytes(const Caption& caption);
};

}  // namespace weft::detail
