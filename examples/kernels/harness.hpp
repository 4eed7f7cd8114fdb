// What the examples in this folder share: data, a check of each result, and the report.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <vector>
#include <weft/weft.hpp>

#include "benchmarks/buffers.hpp"

class Harness {
 public:
  const weft::Stream& stream() const { return stream_; }
  const weft::Device& device() const { return stream_.device(); }
  /// The CPU gets a small part of a GPU's work.
  std::int64_t scaled(std::int64_t count) const { return device().is_gpu() ? count : count / 128; }

  weft::View random(weft::DType dtype, const weft::Dims& shape);
  weft::View output(weft::DType dtype, const weft::Dims& shape);
  /// Distinct i64 values under `limit`, in no order.
  weft::View shuffled(std::int64_t count, std::int64_t limit);
  /// The elements that a view has now, in row-major order.
  std::vector<float> read(const weft::View& view) const;

  /// Calls `check` with each number under `count`, on all threads.
  static void for_each(std::int64_t count, const std::function<void(std::int64_t)>& check);
  /// Allows one rounding to `dtype`, and float's own error on terms of about `scale`.
  void expect(double found, double expected, weft::DType dtype, double scale = 1);

  /// Times `call` against a copy that moves `bytes`. Returns the program's exit status.
  int report(const weft::Plan& plan, std::int64_t bytes, const std::function<void()>& call);
  /// Of every tensor made so far.
  std::int64_t bytes() const { return buffers_.bytes(); }

 private:
  weft::Stream stream_{weft::Device::best()};
  bench::Buffers buffers_{stream_.device()};
  std::vector<weft::Tensor> indices_;
  std::atomic<std::int64_t> wrong_ = 0;
};

/// Each example defines this.
int run(Harness& harness);
