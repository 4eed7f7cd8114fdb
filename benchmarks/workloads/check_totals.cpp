#include <algorithm>
#include <array>
#include <cmath>

#include "benchmarks/workloads/check.hpp"

namespace bench {
namespace {

using weft::DType;

/// A dense input's shape, merged into three axes. The reduction keeps only the middle one.
struct Extents {
  std::int64_t outer = 1;
  std::int64_t kept = 1;
  std::int64_t inner = 1;

  explicit Extents(const Operands& operands) {
    const weft::Dims& shape = operands.inputs[0].shape();
    for (int axis = 0; axis < shape.size(); ++axis) {
      const bool is_reduced = std::ranges::count(operands.axes.named, axis) != 0;
      (is_reduced ? (axis == 0 && shape.size() > 1 ? outer : inner) : kept) *= shape[axis];
    }
  }

  double count() const { return static_cast<double>(outer * inner); }
};

/// The inputs have a mean near 0, so in double precision the plain sums are accurate.
struct Moments {
  double sum = 0;
  double squares = 0;
  double largest = -HUGE_VAL;
  std::int64_t largest_at = 0;

  void add(double value, std::int64_t index) {
    sum += value;
    squares += value * value;
    if (value > largest) {
      largest = value;
      largest_at = index;
    }
  }
};

class TotalsCheck {
 public:
  TotalsCheck(Statistic statistic, const Operands& operands, const Buffers& inputs,
              const Buffers& outputs)
      : statistic_(statistic), operands_(operands), extents_(operands) {
    for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
      inputs_.at(i) = inputs.on_host(operands.inputs[i]);
    }
    for (std::size_t i = 0; i < operands.outputs.size(); ++i) {
      outputs_.at(i) = outputs.on_host(operands.outputs[i]);
    }
  }

  template <class Stored>
  std::int64_t count_wrong() const {
    const auto* first = reinterpret_cast<const Stored*>(inputs_[0]);
    const auto* second = reinterpret_cast<const Stored*>(inputs_[1]);
    const std::int64_t width = std::max<std::int64_t>(256 / extents_.inner, 1);
    std::int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
    for (std::int64_t begin = 0; begin < extents_.kept; begin += width) {
      const std::int64_t end = std::min(begin + width, extents_.kept);
      std::vector<Moments> moments(end - begin);
      for (std::int64_t outer = 0; outer < extents_.outer; ++outer) {
        std::int64_t position = ((outer * extents_.kept) + begin) * extents_.inner;
        for (Moments& own : moments) {
          for (std::int64_t inner = 0; inner < extents_.inner; ++inner, ++position) {
            const double weight = second == nullptr ? 1 : weft::cast<double>(second[position]);
            own.add(weight * weft::cast<double>(first[position]), (outer * extents_.inner) + inner);
          }
        }
      }
      for (std::int64_t kept = begin; kept < end; ++kept) {
        wrong += is_right(kept, moments[kept - begin]) ? 0 : 1;
      }
    }
    return wrong;
  }

 private:
  /// An output may be off by half a unit in its last place, plus `slack` for float's own rounding.
  bool is_near(int output, std::int64_t kept, double expected, double slack) const {
    const bool is_half = operands_.outputs[output].dtype() == DType::bf16;
    const double found =
        is_half ? weft::cast<double>(reinterpret_cast<const weft::bf16*>(outputs_[output])[kept])
                : reinterpret_cast<const float*>(outputs_[output])[kept];
    return std::abs(found - expected) <=
           ((is_half ? 0x1p-8 : 0x1p-24) * std::abs(expected)) + slack;
  }

  bool is_right(std::int64_t kept, const Moments& moments) const {
    const double count = extents_.count();
    // Sums of random inputs grow as the square root of the count, and so does their error.
    const double sum_slack = 2e-6 * std::sqrt(count);
    const double mean = moments.sum / count;
    switch (statistic_) {
      case Statistic::argmax:
        return reinterpret_cast<const std::int64_t*>(outputs_[0])[kept] == moments.largest_at;
      case Statistic::var_mean:
        return is_near(0, kept, (moments.squares - (moments.sum * mean)) / (count - 1), 2e-6) &&
               is_near(1, kept, mean, sum_slack / count);
      default:
        return is_near(0, kept, moments.sum, sum_slack);
    }
  }

  Statistic statistic_;
  const Operands& operands_;
  Extents extents_;
  std::array<const std::byte*, 2> inputs_{};
  std::array<const std::byte*, 2> outputs_{};
};

}  // namespace

std::int64_t count_wrong_totals(Statistic statistic, const Operands& operands,
                                const Buffers& inputs, const Buffers& outputs) {
  const TotalsCheck check(statistic, operands, inputs, outputs);
  return operands.inputs[0].dtype() == DType::bf16 ? check.count_wrong<weft::bf16>()
                                                   : check.count_wrong<float>();
}

}  // namespace bench
