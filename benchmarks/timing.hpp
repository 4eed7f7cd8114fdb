#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "benchmarks/buffers.hpp"

namespace bench {

/// The vendor's own copy within one GPU.
void gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes);

/// Captures so many calls in a graph, and gives what replays it.
std::function<void()> gpu_graph(const weft::Stream& stream, int calls,
                                const std::function<void()>& call);

/// In microseconds a call.
struct Timing {
  double work;
  double copy;

  double share() const { return copy / work; }
};

/// Their median and least, and how many are under `aim`.
std::string summarise_shares(std::vector<double> shares, double aim);

struct Effort {
  int batches = 7;
  /// The CPU, which has no queue to fill, makes two.
  int gpu_calls_in_batch = 20;
};

/// Times calls against a copy that moves as many bytes: the vendor's on a GPU, and memcpy on all
/// of OpenMP's threads on the CPU.
class CopyRace {
 public:
  CopyRace(const weft::Stream& stream, Buffers& buffers, std::int64_t bytes_moved);
  /// Between dense views of the same bytes.
  CopyRace(weft::Stream stream, const weft::View& to, const weft::View& from);

  /// The medians of batches of queued calls. The two take turns, so drift slows both alike.
  Timing time(const std::function<void()>& work, Effort effort = {}) const;

 private:
  void copy() const;
  double time_batch(const std::function<void()>& call, int gpu_calls) const;

  weft::Stream stream_;
  weft::View from_;
  weft::View to_;
};

}  // namespace bench
