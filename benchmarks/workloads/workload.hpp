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
  /// For a reduction. They count from 0.
  weft::Axes axes = {};
};

/// What a reduction gives. A sum is of the product of its inputs.
enum class Statistic : std::uint8_t { none, sum, argmax, var_mean };

using Runner = void (*)(const weft::Stream&, const Operands&, const weft::Options&);

struct Workload {
  std::string name;
  /// With `odd`, a nearby shape that is no round number, so that no figure rests on a lucky one.
  Operands (*make)(Buffers& buffers, bool odd);
  /// One element of a map in double precision.
  void (*reference)(const Number* in, Number* out);
  Runner lambda;
  /// Its entry has the workload's name. For a reduction it may instead name a built-in one.
  std::string source;
  Statistic statistic = Statistic::none;
};

/// One row of each of a fusion's matrices, or one column if it reduces over axis 0.
using Line = std::vector<double>;
using Lines = std::vector<Line>;

struct FusedWorkload {
  std::string name;
  Operands (*make)(Buffers& buffers, bool odd);
  /// One line in double precision. Every operand is broadcast to output 0's shape.
  void (*reference)(Lines& inputs, std::int64_t line, Lines& outputs);
  weft::Fusion fusion;
  /// They follow the tensors.
  std::vector<weft::Operand> more_inputs;
};

std::vector<FusedWorkload> fused_workloads();
/// Softmax and RMSNorm over rows, with no operands of their own.
std::vector<FusedWorkload> swept_workloads();

weft::Fusion fusion_form(const Workload& workload, const weft::Axes& axes);

// nvcc hides a lambda from the CPU's vectoriser, so the CPU's rows come from a plain compile.

/// Contiguous operands of one shape.
template <bool FromGpuCompiler>
std::vector<Workload> map_workloads();
/// Broadcast, sliced and permuted operands.
template <bool FromGpuCompiler>
std::vector<Workload> layout_workloads();
/// The first sums its one input.
std::vector<Workload> reduce_workloads();

}  // namespace bench
