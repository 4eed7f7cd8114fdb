#include "examples/kernels/harness.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <random>

#include "benchmarks/timing.hpp"

weft::View Harness::random(weft::DType dtype, const weft::Dims& shape) {
  return buffers_.random(dtype, shape);
}

weft::View Harness::output(weft::DType dtype, const weft::Dims& shape) {
  const weft::View view = buffers_.output(dtype, shape);
  buffers_.poison_outputs();
  return view;
}

weft::View Harness::shuffled(std::int64_t count, std::int64_t limit) {
  std::vector<std::int64_t> values(limit);
  std::iota(values.begin(), values.end(), 0);
  std::ranges::shuffle(values, std::mt19937(limit));
  values.resize(count);
  return indices_.emplace_back(weft::Tensor::from(device(), values, {count}));
}

std::vector<float> Harness::read(const weft::View& view) const {
  static const weft::JitMap copy("copy", "template <class T> T copy(T x) { return x; }");
  const weft::Tensor dense(device(), weft::DType::f32, view.shape());
  copy(stream_, weft::out(dense), weft::in(view));
  stream_.wait();
  return dense.to_vector<float>();
}

void Harness::for_each(std::int64_t count, const std::function<void(std::int64_t)>& check) {
#pragma omp parallel for
  for (std::int64_t i = 0; i < count; ++i) {
    check(i);
  }
}

void Harness::expect(double found, double expected, weft::DType dtype, double scale) {
  const weft::FloatInfo format = weft::finfo(dtype);
  const double rounding = format.epsilon / 2 * std::max(std::abs(expected), format.smallest_normal);
  if (!(std::abs(found - expected) <= rounding + (1e-5 * scale))) {
    ++wrong_;
  }
}

int Harness::report(const weft::Plan& plan, std::int64_t bytes, const std::function<void()>& call) {
  if (wrong_ != 0) {
    std::printf("%lld elements are WRONG\n", static_cast<long long>(wrong_));
    return 1;
  }
  const bench::Timing timing = bench::CopyRace(stream_, buffers_, bytes).time(call);
  std::printf("%s: correct, kernels: %zu, %.0f us a call, %.2f of copy speed\n",
              device().name().c_str(), plan.compile().size(), timing.work, timing.share());
  return 0;
}

int main() try {
  Harness harness;
  return run(harness);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
