#pragma once

#include <complex>
#include <string>
#include <vector>

#include "benchmarks/buffers.hpp"
#include "weft/weft.hpp"

namespace bench {

using Number = std::complex<double>;

struct Operands {
  std::vector<weft::View> outputs;
  std::vector<weft::View> inputs;
};

using Runner = void (*)(const weft::Stream&, const Operands&, const weft::Options&);

struct Workload {
  std::string name;
  /// With `odd`, a nearby shape that is no round number, so that no figure rests on a lucky one.
  Operands (*make)(Buffers& buffers, bool odd);
  /// One element in double precision.
  void (*reference)(const Number* in, Number* out);
  Runner lambda;
  /// Its entry has the workload's name.
  std::string source;
};

// nvcc hides a lambda from the CPU's vectoriser, so the CPU's rows come from a plain compile.

/// Contiguous operands of one shape.
template <bool FromGpuCompiler>
std::vector<Workload> map_workloads();
/// Broadcast, sliced and permuted operands.
template <bool FromGpuCompiler>
std::vector<Workload> layout_workloads();

}  // namespace bench
