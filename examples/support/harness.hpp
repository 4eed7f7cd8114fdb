// Gives the examples in kernels/ and engine/ their data, checks their results and times them.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>
#include <weft/weft.hpp>

#include "timing.hpp"

class Harness {
 public:
  /// One timed call. `form` is "lambda" or "fusion", and `bytes` is what the call reads and writes.
  struct Result {
    std::string name;
    const char* form;
    std::int64_t kernels;
    std::int64_t bytes;
    examples::Timing timing;
  };

  /// `odd` asks the example for a nearby shape whose extents are not round numbers, if it has one.
  Harness(weft::Stream stream, bool odd) : stream_(std::move(stream)), odd_(odd) {}

  const weft::Stream& stream() const { return stream_; }
  const weft::Device& device() const { return stream_.device(); }
  bool is_odd() const { return odd_; }
  /// Returns `count` on a GPU, and much less on the CPU, so that an example stays quick there.
  std::int64_t scaled(std::int64_t count) const { return device().is_gpu() ? count : count / 128; }

  /// Returns a new tensor of random floats. The harness keeps every tensor that it makes alive.
  weft::View random(weft::DType dtype, const weft::Dims& shape);
  /// Returns a new tensor whose bytes are all 255, which is a NaN in most float types.
  weft::View output(weft::DType dtype, const weft::Dims& shape);
  /// Returns `count` distinct values under `limit`, shuffled.
  static std::vector<std::int64_t> distinct(std::int64_t count, std::int64_t limit);
  /// Returns a new tensor that holds `values`.
  weft::View integers(const std::vector<std::int64_t>& values);

  /// Returns the elements that a view has now, in row-major order.
  std::vector<float> read(const weft::View& view) const;
  /// Returns the host's copy of a tensor from `random`. The example must not write to that tensor.
  template <class T>
  const T* initial(const weft::View& view) const {
    return static_cast<const T*>(on_host(view));
  }

  /// Calls `check` with each number under `count`, on all threads.
  static void for_each(std::int64_t count, const std::function<void(std::int64_t)>& check);
  /// Counts `found` as wrong unless it is within one rounding to `dtype` of `expected`, plus the
  /// error of float arithmetic on terms of about `scale`.
  void expect(double found, double expected, weft::DType dtype, double scale = 1);
  /// Counts `found` as wrong unless it is still the NaN that `output` put there.
  void expect_unwritten(double found);

  /// Throws if a result was wrong. Otherwise times `call`, which does the work `times` times,
  /// against a copy that moves `bytes`. `plans` is empty if the call is a lambda's.
  void report(std::string name, std::span<const weft::Plan> plans, std::int64_t bytes,
              const std::function<void()>& call, int times = 1);
  /// Does the same for one call of a fusion.
  void report(std::string name, const weft::Fusion& fusion, const weft::Outputs& outputs,
              const weft::Inputs& inputs, std::int64_t bytes);
  const std::vector<Result>& results() const { return results_; }
  /// Returns the total size of the tensors that `random` and `output` have made.
  std::int64_t bytes() const { return bytes_; }

 private:
  struct Input {
    weft::Tensor on_device;
    weft::Tensor on_host;
  };

  const void* on_host(const weft::View& view) const;

  weft::Stream stream_;
  bool odd_;
  std::vector<Input> inputs_;
  std::vector<weft::Tensor> outputs_;
  std::vector<weft::Tensor> integers_;
  std::int64_t bytes_ = 0;
  std::atomic<std::int64_t> wrong_ = 0;
  std::vector<Result> results_;
};

struct Example {
  std::string_view name;
  void (*run)(Harness& harness);
};
