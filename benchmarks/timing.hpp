#pragma once

#include <cstdint>
#include <functional>

#include "benchmarks/buffers.hpp"

namespace bench {

/// The vendor's own copy within one GPU. Each backend has a file for it.
void gpu_copy(const weft::Stream& stream, void* to, const void* from, std::size_t bytes);

/// In microseconds a call.
struct Timing {
  double work;
  double copy;

  double share() const { return copy / work; }
};

/// Times calls against a copy that moves as many bytes: the vendor's on a GPU, and memcpy on all
/// of OpenMP's threads on the CPU.
class CopyRace {
 public:
  CopyRace(const weft::Stream& stream, Buffers& buffers, std::int64_t bytes_moved);

  /// The medians of batches of queued calls. The two take turns, so drift slows both alike.
  Timing time(const std::function<void()>& work) const;

 private:
  void copy() const;
  double time_batch(const std::function<void()>& call) const;

  weft::Stream stream_;
  weft::View from_;
  weft::Tensor to_;
};

}  // namespace bench
