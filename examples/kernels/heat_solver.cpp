// Jacobi's method for the steady heat in a block, whose faces are held at 0. One call makes a step
// and gives the size of its change, in one pass over the grid.
#include <array>
#include <cmath>
#include <numeric>

#include "kernels.hpp"

namespace {

using weft::Value;
using weft::View;
using enum weft::DType;

/// Returns each point's neighbour at `distance` along an axis, or 0 beyond a face.
Value neighbour(const Value& u, int axis, int distance) {
  std::vector<weft::PadWidths> widths(3, {0, 0});
  widths[axis] = {1, 1};
  return slice(pad(u, widths), axis, 1 + distance, extent(u, axis) + 1 + distance);
}

auto jacobi_step(const Value& u, const Value& source) {
  Value around = source;
  for (int axis = 0; axis < 3; ++axis) {
    around = around + neighbour(u, axis, -1) + neighbour(u, axis, 1);
  }
  const Value next = around / 6;
  return std::pair{next, norm(next - u, weft::all_axes)};
}

}  // namespace

void heat_solver(Harness& harness) {
  constexpr std::int64_t side = 384;
  const std::int64_t depth = harness.scaled(side);
  const View u = harness.random(f32, {depth, side, side});
  const View source = harness.random(f32, u.shape());
  const View next = harness.output(f32, u.shape());
  const View change = harness.output(f32, {});

  const weft::Fusion step(jacobi_step);
  step(harness.stream(), weft::out(next, change), weft::in(u, source));

  const auto* before = harness.initial<float>(u);
  const std::vector<float> after = harness.read(next);
  std::vector<double> squares(depth);
  Harness::for_each(depth, [&](std::int64_t z) {
    for (std::int64_t i = z * side * side; i < (z + 1) * side * side; ++i) {
      double around = harness.initial<float>(source)[i];
      for (const auto& [stride, count] : {std::pair{side * side, depth}, {side, side}, {1, side}}) {
        around += i / stride % count == 0 ? 0 : before[i - stride];
        around += i / stride % count == count - 1 ? 0 : before[i + stride];
      }
      harness.expect(after[i], around / 6, f32);
      squares[z] += std::pow((around / 6) - before[i], 2);
    }
  });
  const double size = std::sqrt(std::reduce(squares.begin(), squares.end()));
  harness.expect(harness.read(change)[0], size, f32, size);

  // A solver swaps the two grids after each step, until the change is small enough.
  const weft::Stream& stream = harness.stream();
  const std::array plans = {
      step.plan(stream.device().target(), weft::out(next, change), weft::in(u, source))};
  const auto two_steps = [&] {
    step(stream, weft::out(next, change), weft::in(u, source));
    step(stream, weft::out(u, change), weft::in(next, source));
  };
  harness.report("heat_solver", plans, 12 * u.size(), two_steps, 2);
}
