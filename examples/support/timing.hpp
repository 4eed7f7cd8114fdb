// Measures a call's speed as a share of the speed of a copy.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>
#include <weft/weft.hpp>

namespace examples {

/// The microseconds that one call of the work takes, and those that one copy takes.
struct Timing {
  double work;
  double copy;

  /// Returns the work's speed as a share of the copy's.
  double share() const { return copy / work; }
};

/// How many calls a measurement makes.
struct Effort {
  int batches = 7;
  /// A batch on the CPU always has two calls, since the CPU has no queue to keep full.
  int gpu_calls_in_batch = 20;
};

/// Times calls against a copy that moves as many bytes. The copy is the vendor's on a GPU, and
/// memcpy on all of OpenMP's threads on the CPU.
class CopyBaseline {
 public:
  /// Allocates two tensors, so that the copy's reads and writes add up to `bytes_moved`.
  CopyBaseline(const weft::Stream& stream, std::int64_t bytes_moved);
  /// Copies between the caller's views, which must be dense and have the same size in bytes.
  CopyBaseline(weft::Stream stream, const weft::View& to, const weft::View& from);

  /// Returns the medians over batches of queued calls. Batches of the work and of the copy
  /// alternate, so that a change in the clock rate slows both alike.
  Timing time(const std::function<void()>& work, Effort effort = {}) const;

 private:
  void copy() const;
  double time_batch(const std::function<void()>& call, int gpu_calls) const;

  weft::Stream stream_;
  std::vector<weft::Tensor> owned_;
  weft::View from_;
  weft::View to_;
};

/// Returns the middle value, or the greater of the two middle ones.
double median(std::vector<double> values);

}  // namespace examples
