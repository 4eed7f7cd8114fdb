#include "harness.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <stdexcept>

#include "data.hpp"

weft::View Harness::random(weft::DType dtype, const weft::Dims& shape) {
  const weft::Tensor values(weft::Device::host(), dtype, shape);
  examples::fill_with_random_floats(values, inputs_.size() + outputs_.size() + 1);
  bytes_ += examples::bytes_in(values);
  return inputs_.emplace_back(Input{examples::to_device(stream_, values), values}).on_device;
}

weft::View Harness::output(weft::DType dtype, const weft::Dims& shape) {
  const weft::Tensor& tensor = outputs_.emplace_back(device(), dtype, shape);
  examples::poison(stream_, tensor);
  bytes_ += examples::bytes_in(tensor);
  return tensor;
}

const void* Harness::on_host(const weft::View& view) const {
  for (const Input& input : inputs_) {
    if (input.on_device.data() == view.data()) {
      return input.on_host.data();
    }
  }
  throw std::logic_error("initial() takes only a view that random() returned");
}

std::vector<std::int64_t> Harness::distinct(std::int64_t count, std::int64_t limit) {
  std::vector<std::int64_t> values(limit);
  std::iota(values.begin(), values.end(), 0);
  std::ranges::shuffle(values, std::mt19937(limit));
  values.resize(count);
  return values;
}

weft::View Harness::integers(const std::vector<std::int64_t>& values) {
  return integers_.emplace_back(weft::Tensor::from(device(), values));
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

void Harness::expect_unwritten(double found) {
  if (!std::isnan(found)) {
    ++wrong_;
  }
}

void Harness::report(std::string name, std::span<const weft::Plan> plans, std::int64_t bytes,
                     const std::function<void()>& call, int times) {
  if (wrong_ != 0) {
    throw std::runtime_error(name + ": " + std::to_string(wrong_) + " elements are wrong");
  }
  // To save memory, a larger copy's time is scaled from that of a copy of this size, whose
  // start-up cost is already negligible.
  constexpr std::int64_t largest_copy = std::int64_t{2} << 30;
  const std::int64_t copied = std::min(bytes, largest_copy);
  examples::Timing timing = examples::CopyBaseline(stream_, copied).time(call);
  timing.work /= times;
  timing.copy *= static_cast<double>(bytes) / static_cast<double>(copied);
  std::int64_t kernels = plans.empty() ? 1 : 0;
  for (const weft::Plan& plan : plans) {
    kernels += std::ssize(plan.compile());
  }
  results_.push_back(
      {std::move(name), plans.empty() ? "lambda" : "fusion", kernels, bytes, timing});
}

void Harness::report(std::string name, const weft::Fusion& fusion, const weft::Outputs& outputs,
                     const weft::Inputs& inputs, std::int64_t bytes) {
  report(std::move(name), std::array{fusion.plan(device().target(), outputs, inputs)}, bytes,
         [&] { fusion(stream_, outputs, inputs); });
}
