// What the kernels in kernels/ and engine/ share: data, a check of each result, and their times.
#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "benchmarks/timing.hpp"

class Harness {
 public:
  struct Result {
    std::string name;
    const char* form;
    std::int64_t kernels;
    std::int64_t bytes;
    bench::Timing timing;
  };

  /// With `odd`, an example that can takes a nearby shape that is no round number.
  Harness(const weft::Stream& stream, bool odd) : stream_(stream), odd_(odd) {}

  const weft::Stream& stream() const { return stream_; }
  const weft::Device& device() const { return stream_.device(); }
  bool is_odd() const { return odd_; }
  /// The CPU gets a small part of a GPU's work.
  std::int64_t scaled(std::int64_t count) const { return device().is_gpu() ? count : count / 128; }

  weft::View random(weft::DType dtype, const weft::Dims& shape);
  /// Each byte is 255 until it is written, which is a NaN in most floats.
  weft::View output(weft::DType dtype, const weft::Dims& shape);
  /// Distinct values under `limit`, in no order.
  static std::vector<std::int64_t> distinct(std::int64_t count, std::int64_t limit);
  weft::View integers(const std::vector<std::int64_t>& values);

  /// The elements that a view has now, in row-major order.
  std::vector<float> read(const weft::View& view) const;
  /// From its first element, for a view from `random` that is never written.
  template <class T>
  const T* initial(const weft::View& view) const {
    return reinterpret_cast<const T*>(buffers_.on_host(view));
  }

  /// Calls `check` with each number under `count`, on all threads.
  static void for_each(std::int64_t count, const std::function<void(std::int64_t)>& check);
  /// Allows one rounding to `dtype`, and float's own error on terms of about `scale`.
  void expect(double found, double expected, weft::DType dtype, double scale = 1);
  void expect_unwritten(double found);

  /// Throws if a result was wrong. Else times `call`, which does the work `times` times, against a
  /// copy that moves `bytes`. A lambda has no plans.
  void report(std::string name, std::span<const weft::Plan> plans, std::int64_t bytes,
              const std::function<void()>& call, int times = 1);
  /// For one call of a fusion.
  void report(std::string name, const weft::Fusion& fusion, const weft::Outputs& outputs,
              const weft::Inputs& inputs, std::int64_t bytes);
  const std::vector<Result>& results() const { return results_; }
  /// Of every tensor made so far.
  std::int64_t bytes() const { return buffers_.bytes(); }

 private:
  weft::Stream stream_;
  bool odd_;
  bench::Buffers buffers_{stream_.device()};
  std::vector<weft::Tensor> integers_;
  std::atomic<std::int64_t> wrong_ = 0;
  std::vector<Result> results_;
};

struct Example {
  std::string_view name;
  void (*run)(Harness& harness);
};
