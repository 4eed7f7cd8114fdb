#include "benchmarks/sweeps/layouts/random_layouts.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>

#include "core/support/text.hpp"

namespace bench {
namespace {

using weft::Dims;
using weft::DType;

enum class Turn : std::uint8_t { permuted, misaligned, short_rows, chance };

/// Draws straight from the engine, because the standard's distributions differ between libraries.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  int between(int low, int high) { return low + static_cast<int>(engine_() % (high - low + 1)); }
  bool one_in(int odds) { return between(1, odds) == 1; }

  DType dtype() {
    return std::array{DType::u8, DType::f16, DType::bf16, DType::f32, DType::f32}[between(0, 4)];
  }

 private:
  std::mt19937_64 engine_;
};

/// Returns extents whose product is at least `elements`. Each gets a random part of its logarithm.
Dims random_shape(Dice& dice, int rank, double elements, bool has_short_rows) {
  std::vector<std::int64_t> extents(rank);
  std::vector<int> shares(rank);
  std::ranges::generate(shares, [&] { return dice.between(2, 10); });
  const bool is_round = dice.one_in(4);
  for (int axis = rank - 1; axis >= 0; --axis) {
    const double share =
        shares[axis] / std::accumulate(shares.begin(), shares.begin() + axis + 1, 0.0);
    std::int64_t extent =
        std::max<std::int64_t>(std::llround(std::ceil(std::pow(elements, share))), 2);
    extent = is_round ? (extent + 7) / 8 * 8 : extent;
    extents[axis] = has_short_rows && axis == rank - 1 ? dice.between(2, 7) : extent;
    elements /= static_cast<double>(extents[axis]);
  }
  return extents;
}

struct Traits {
  bool permuted;
  bool misaligned;
  bool may_broadcast;
};

/// Lays out an operand as a slice of a dense tensor. In one operand out of three, the slice skips
/// elements along some axes, or stops before their end.
OperandLayout random_operand(Dice& dice, const Dims& shape, DType dtype, Traits traits) {
  std::vector<int> order(shape.size());
  std::iota(order.rbegin(), order.rend(), 0);
  for (int i = shape.size() - 1; i > 0 && traits.permuted; --i) {
    std::swap(order[i], order[dice.between(0, i)]);
  }
  const bool is_sliced = dice.one_in(3);
  const bool is_flipped = dice.one_in(4);
  const bool broadcasts = traits.may_broadcast && dice.one_in(2);
  OperandLayout operand{dtype, shape, traits.misaligned ? dice.between(1, 3) : 0, 0};
  std::int64_t pitch = 1;
  std::int64_t reach = 0;
  for (const int axis : order) {
    if (broadcasts && dice.one_in(2)) {
      operand.strides[axis] = 0;
      continue;
    }
    const std::int64_t stride = pitch * (is_sliced && dice.one_in(5) ? 2 : 1);
    const bool flips = is_flipped && dice.one_in(2);
    operand.strides[axis] = flips ? -stride : stride;
    (flips ? operand.first : reach) += stride * (shape[axis] - 1);
    pitch = stride * (shape[axis] + (is_sliced && dice.one_in(3) ? dice.between(1, 8) : 0));
  }
  operand.end = operand.first + reach + 1;
  return operand;
}

}  // namespace

RandomLayout::RandomLayout(std::uint64_t seed, int number) {
  const auto turn = static_cast<Turn>(number % 4);
  Dice dice((seed << 32) + number);
  const auto is_too_far = [](const OperandLayout& operand) {
    return operand.end * weft::size_of(operand.dtype) > sweep_buffer_bytes;
  };
  do {
    const DType output = dice.dtype();
    const bool is_mixed = dice.one_in(2);
    const DType input = is_mixed ? dice.dtype() : output;
    const int rank = dice.between(turn == Turn::permuted || turn == Turn::short_rows ? 2 : 1, 6);
    shape = random_shape(dice, rank,
                         1.0 * least_sweep_bytes / (weft::size_of(output) + weft::size_of(input)),
                         turn == Turn::short_rows);
    const auto misaligned = [&] { return dice.one_in(turn == Turn::misaligned ? 2 : 8); };
    operands = {random_operand(dice, shape, output, {dice.one_in(8), misaligned(), false}),
                random_operand(dice, shape, input,
                               {turn == Turn::permuted || dice.one_in(3), misaligned(), false})};
    if (dice.one_in(2)) {
      const DType second = is_mixed ? dice.dtype() : output;
      operands.push_back(random_operand(dice, shape, second, {dice.one_in(4), misaligned(), true}));
    }
  } while (std::ranges::any_of(operands, is_too_far) ||
           (turn == Turn::permuted && !is_permuted()) ||
           (turn == Turn::misaligned && !is_misaligned()) ||
           (turn == Turn::short_rows && !has_short_rows()));
}

weft::View RandomLayout::view(int operand, void* buffer) const {
  const OperandLayout& layout = operands[operand];
  void* first = static_cast<std::byte*>(buffer) + (layout.first * weft::size_of(layout.dtype));
  return {first, layout.dtype, shape, layout.strides};
}

std::vector<int> memory_order(const OperandLayout& operand) {
  std::vector<int> axes;
  for (int axis = 0; axis < operand.strides.size(); ++axis) {
    if (operand.strides[axis] != 0) {
      axes.push_back(axis);
    }
  }
  std::ranges::sort(axes, {}, [&](int axis) { return std::abs(operand.strides[axis]); });
  return axes;
}

bool RandomLayout::is_permuted() const {
  return std::ranges::any_of(operands, [&](const OperandLayout& operand) {
    return !std::ranges::is_sorted(memory_order(operand), {},
                                   [&](int axis) { return std::abs(operands[0].strides[axis]); });
  });
}

bool RandomLayout::is_misaligned() const {
  return std::ranges::any_of(operands, [&](const OperandLayout& operand) {
    const std::vector<int> axes = memory_order(operand);
    std::int64_t bits = operand.first;
    for (const int axis : axes) {
      const std::int64_t stride = operand.strides[axis];
      bits = axis != axes[0] ? bits | stride
                             : bits + (std::min<std::int64_t>(stride, 0) * (shape[axis] - 1));
    }
    return bits * weft::size_of(operand.dtype) % 16 != 0;
  });
}

bool RandomLayout::has_short_rows() const {
  return shape[memory_order(operands[0])[0]] < 8;
}

std::string RandomLayout::describe() const {
  std::string text = weft::detail::to_text(shape);
  for (const OperandLayout& operand : operands) {
    text += weft::detail::text_of(" {}{}+{}", operand.dtype, weft::detail::to_text(operand.strides),
                                  operand.first % 16);
  }
  return text;
}

}  // namespace bench
