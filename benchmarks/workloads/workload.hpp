#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <vector>

#include "benchmarks/harness/buffers.hpp"
#include "weft/weft.hpp"

namespace bench {

using Number = std::complex<double>;

struct Operands {
  std::vector<weft::View> outputs;
  std::vector<weft::View> inputs;
  /// The axes that a reduction removes. None is negative.
  weft::Axes axes = {};
};

/// What a reduction computes, or `none` for a map. `sum` adds up the product of its inputs.
enum class Statistic : std::uint8_t { none, sum, argmax, var_mean };

using Runner = void (*)(const weft::Stream&, const Operands&, const weft::Options&);

/// A map or a reduction, which is timed as a lambda, as source text and as a fusion.
struct Workload {
  std::string name;
  /// Makes the operands. With `odd`, their extents are near the usual ones but are not round
  /// numbers, so that no figure depends on a lucky shape.
  Operands (*make)(Buffers& buffers, bool odd);
  /// Computes one element of a map in double precision.
  void (*reference)(const Number* in, Number* out);
  Runner lambda;
  /// Source text that defines a function or reducer with the workload's name, or else the name of
  /// a built-in reducer.
  std::string source;
  Statistic statistic = Statistic::none;
};

/// One row of each of a fusion's matrices, or one column if it reduces over axis 0.
using Line = std::vector<double>;
using Lines = std::vector<Line>;

/// A workload that can only be written as a fusion, such as softmax.
struct FusedWorkload {
  std::string name;
  Operands (*make)(Buffers& buffers, bool odd);
  /// Computes one line in double precision. Every operand is broadcast to output 0's shape.
  void (*reference)(Lines& inputs, std::int64_t line, Lines& outputs);
  weft::Fusion fusion;
  /// Inputs that are not tensors, such as a random generator. The call takes them last.
  std::vector<weft::Operand> more_inputs;
};

std::vector<FusedWorkload> fused_workloads();
/// Returns softmax and RMSNorm over rows, for which the caller makes the operands.
std::vector<FusedWorkload> swept_workloads();

/// Returns the same map or reduction, written as a fusion.
weft::Fusion fusion_form(const Workload& workload, const weft::Axes& axes);

// nvcc hides a lambda from the CPU's vectoriser, so these lists are built twice: by the GPU's
// compiler, and by the C++ compiler for runs on the CPU.

/// Returns the maps whose operands are contiguous and of one shape.
template <bool FromGpuCompiler>
std::vector<Workload> map_workloads();
/// Returns the maps whose operands are broadcast, sliced or permuted.
template <bool FromGpuCompiler>
std::vector<Workload> layout_workloads();
/// Returns the reductions. The first is a plain sum, which weft_reduce_sweep relies on.
std::vector<Workload> reduce_workloads();

}  // namespace bench
