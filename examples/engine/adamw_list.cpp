// An AdamW step over lists of tensors, with clipping by the norm of all gradients. If that is not
// finite the step is skipped, and the host never waits to find out.
#include <cmath>
#include <limits>
#include <numeric>

#include "engine.hpp"

namespace {

using weft::each;
using weft::in;
using weft::out;
using weft::Value;
using weft::View;
using Views = std::vector<View>;
using enum weft::DType;

constexpr double rate = 0.1;
constexpr double decay = 0.01;
constexpr double beta1 = 0.9;
constexpr double beta2 = 0.999;
constexpr double epsilon = 1e-8;
constexpr double largest_norm = 1;

Value sum_of_squares(const Value& gradient) {
  return sum(gradient * gradient, weft::all_axes);
}

/// Computes the factors of a step that are the same for every element.
auto step_factors(const Value& squares, const Value& steps) {
  const Value is_good = isfinite(squares);
  const Value step = steps + is_good;
  return std::tuple{is_good, step, minimum(largest_norm / (sqrt(squares) + 1e-6), 1),
                    rate / -expm1(step * std::log(beta1)), rsqrt(-expm1(step * std::log(beta2)))};
}

auto update(const Value& parameter, const Value& gradient, const Value& mean, const Value& variance,
            const Value& clip, const Value& step_size, const Value& correction) {
  const Value clipped = gradient * clip;
  const Value new_mean = lerp(mean, clipped, 1 - beta1);
  const Value new_variance = lerp(variance, clipped * clipped, 1 - beta2);
  const Value change = step_size * new_mean / ((sqrt(new_variance) * correction) + epsilon);
  return std::tuple{(parameter * (1 - (rate * decay))) - change, new_mean, new_variance};
}

struct Lists {
  Views parameters;
  Views gradients;
  Views means;
  Views variances;
};

class AdamW {
 public:
  explicit AdamW(const weft::Device& device)
      : numbers_(weft::Tensor::from(device, std::vector<float>(5, 0))),
        is_good_(device, boolean, {}) {}

  /// Calls `use` with the fusion, outputs and inputs of each of a step's three calls.
  template <class Use>
  void for_each_call(const Lists& lists, Use use) const {
    const View squares = numbers_.select(0, 0);
    const View steps = numbers_.select(0, 1);
    const std::array factors = {numbers_.select(0, 2), numbers_.select(0, 3),
                                numbers_.select(0, 4)};
    const auto parameters = each(lists.parameters);
    const auto gradients = each(lists.gradients);
    const auto means = each(lists.means);
    const auto variances = each(lists.variances);
    use(sum_of_squares_, out(squares), in(gradients));
    use(step_factors_, out(is_good_, steps, factors), in(squares, steps));
    use(update_,
        out(masked(parameters, is_good_), masked(means, is_good_), masked(variances, is_good_)),
        in(parameters, gradients, means, variances, factors));
  }

  void step(const weft::Stream& stream, const Lists& lists) const {
    for_each_call(lists, [&](const weft::Fusion& fusion, const auto& outputs, const auto& inputs) {
      fusion(stream, outputs, inputs);
    });
  }

 private:
  weft::Fusion sum_of_squares_{sum_of_squares};
  weft::Fusion step_factors_{step_factors};
  weft::Fusion update_{update};
  weft::Tensor numbers_;
  weft::Tensor is_good_;
};

/// The parameters, gradients, means and variances: four buffers, each cut into tensors of the
/// given sizes.
class Model {
 public:
  Model(Harness& harness, std::vector<std::int64_t> sizes)
      : harness_(harness), sizes_(std::move(sizes)) {
    // An allocator aligns each tensor. At the odd shape they are packed, as in a flat bucket.
    const std::int64_t grain = harness.is_odd() ? 1 : 128;
    starts_.push_back(0);
    for (const std::int64_t size : sizes_) {
      starts_.push_back(starts_.back() + ((size + grain - 1) / grain * grain));
    }
    for (Views* list : {&lists.parameters, &lists.gradients, &lists.means, &lists.variances}) {
      const View& buffer = buffers_.emplace_back(harness.random(f32, {starts_.back()}));
      for (std::size_t i = 0; i < sizes_.size(); ++i) {
        list->push_back(buffer.slice(0, starts_[i], starts_[i] + sizes_[i]));
      }
    }
    weft::Fusion([](const Value& x) { return abs(x); })(harness.stream(), out(buffers_[3]),
                                                        in(buffers_[3]));
  }

  std::int64_t elements() const { return std::reduce(sizes_.begin(), sizes_.end()); }

  /// Takes a step with an infinite gradient, which must change nothing, and then a real step, and
  /// checks the results.
  void check(const AdamW& optimiser) const {
    const std::array old = {harness_.read(buffers_[0]), harness_.read(buffers_[1]),
                            harness_.read(buffers_[2]), harness_.read(buffers_[3])};
    const weft::Fusion assign([](const Value& value) { return value; });
    for (const float first : {std::numeric_limits<float>::infinity(), old[1][0]}) {
      assign(harness_.stream(), out(buffers_[1].select(0, 0)), in(first));
      optimiser.step(harness_.stream(), lists);
    }
    const double clip = std::min(largest_norm / (norm_of(old[1]) + 1e-6), 1.);
    const std::array found = {harness_.read(buffers_[0]), harness_.read(buffers_[2]),
                              harness_.read(buffers_[3])};
    Harness::for_each(std::ssize(sizes_), [&](std::int64_t tensor) {
      for (std::int64_t i = starts_[tensor]; i < starts_[tensor] + sizes_[tensor]; ++i) {
        const double gradient = old[1][i] * clip;
        const double mean = (beta1 * old[2][i]) + ((1 - beta1) * gradient);
        const double variance = (beta2 * old[3][i]) + ((1 - beta2) * gradient * gradient);
        const double deviation = std::sqrt(variance / (1 - beta2)) + epsilon;
        const double step_size = rate / (1 - beta1) / deviation;
        harness_.expect(found[0][i], (old[0][i] * (1 - (rate * decay))) - (step_size * mean), f32,
                        1 + (step_size * (std::abs(old[2][i]) + std::abs(gradient))));
        harness_.expect(found[1][i], mean, f32, std::abs(old[2][i]) + std::abs(gradient));
        harness_.expect(found[2][i], variance, f32, variance);
      }
    });
  }

  Lists lists;

 private:
  double norm_of(const std::vector<float>& buffer) const {
    double squares = 0;
    for (std::size_t i = 0; i < sizes_.size(); ++i) {
      const float* values = &buffer[starts_[i]];
      squares = std::transform_reduce(values, values + sizes_[i], squares, std::plus(),
                                      [](double value) { return value * value; });
    }
    return std::sqrt(squares);
  }

  Harness& harness_;
  std::vector<std::int64_t> sizes_;
  std::vector<std::int64_t> starts_;
  Views buffers_;
};

void measure(Harness& harness, const std::string& name, std::vector<std::int64_t> sizes) {
  const Model model(harness, std::move(sizes));
  const AdamW optimiser(harness.device());
  model.check(optimiser);

  std::vector<weft::Plan> plans;
  std::vector<weft::Launch> launches;
  optimiser.for_each_call(
      model.lists, [&](const weft::Fusion& fusion, const auto& outputs, const auto& inputs) {
        plans.push_back(fusion.plan(harness.device().target(), outputs, inputs));
        launches.push_back(fusion.prepare(harness.device(), outputs, inputs));
      });
  // Each gradient is read twice, and the other three are read and written.
  const std::int64_t bytes = model.elements() * 8 * 4;
  harness.report(name, plans, bytes, [&] { optimiser.step(harness.stream(), model.lists); });
  harness.report(name + "_prepared", plans, bytes, [&] {
    for (const weft::Launch& launch : launches) {
      launch(harness.stream());
    }
  });
}

}  // namespace

void adamw_list(Harness& harness) {
  constexpr int tensors = 300;
  // The sizes are spaced geometrically from 1,000 to 16 million, and shuffled.
  std::vector<std::int64_t> sizes;
  for (int i = 0; i < tensors; ++i) {
    const double step = i * 127 % tensors / (tensors - 1.);
    sizes.push_back(harness.scaled(std::llround(1000 * std::pow(16000, step))));
  }
  measure(harness, "adamw_list", sizes);
  measure(harness, "adamw_list_small",
          std::vector<std::int64_t>(3000, harness.is_odd() ? 1001 : 1000));
}
