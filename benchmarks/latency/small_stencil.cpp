// Times a heat step with its residual on a grid that fits the cache, as a fusion on the CPU and as
// a plain loop. At this size, the fixed cost of a call shows.
#include <chrono>
#include <cmath>
#include <iostream>
#include <stdexcept>
#include <vector>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "benchmarks/harness/timing.hpp"
#include "core/support/text.hpp"
#include "examples/support/data.hpp"
#include "weft/detail/host_dispatch.hpp"
#include "weft/weft.hpp"

namespace bench {
namespace {

using weft::Value;
using weft::View;
using weft::detail::text_of;

constexpr const char* usage = "usage: weft_small_stencil [--json FILE]\n";
constexpr std::int64_t side = 34;
constexpr std::int64_t plane = side * side;

/// Returns the points of a grid that lie on no face, moved by these distances along its axes.
Value interior(const Value& grid, int z = 0, int y = 0, int x = 0) {
  return slice(slice(slice(grid, 0, 1 + z, side - 1 + z), 1, 1 + y, side - 1 + y), 2, 1 + x,
               side - 1 + x);
}

auto fused_step(const Value& u) {
  const Value next = (interior(u, -1, 0, 0) + interior(u, 1, 0, 0) + interior(u, 0, -1, 0) +
                      interior(u, 0, 1, 0) + interior(u, 0, 0, -1) + interior(u, 0, 0, 1)) /
                     6;
  return std::pair{next, norm(next - interior(u), weft::all_axes)};
}

struct PlainStep {
  static void run(float* __restrict__ next, float* residual, const float* __restrict__ u) {
    float squares = 0;
    for (std::int64_t z = 1; z < side - 1; ++z) {
      for (std::int64_t y = 1; y < side - 1; ++y) {
        for (std::int64_t x = 1; x < side - 1; ++x) {
          const std::int64_t i = (z * plane) + (y * side) + x;
          next[i] =
              (u[i - plane] + u[i + plane] + u[i - side] + u[i + side] + u[i - 1] + u[i + 1]) / 6;
          squares += (next[i] - u[i]) * (next[i] - u[i]);
        }
      }
    }
    *residual = std::sqrt(squares);
  }
};

struct Step {
  std::vector<float> next = std::vector<float>(side * plane);
  float residual = 0;
};

/// Both forms add a point's neighbours in the same order, but not the squares.
void check(const Step& fused, const Step& plain) {
  if (fused.next != plain.next) {
    throw std::runtime_error("the fusion's grid differs from the loop's");
  }
  if (!(std::abs(fused.residual - plain.residual) <= 1e-4F * plain.residual)) {
    throw std::runtime_error(text_of("the fusion's residual is {}, but the loop's is {}",
                                     fused.residual, plain.residual));
  }
}

template <class Call>
double microseconds_of(const Call& call) {
  constexpr int calls = 100;
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < calls; ++i) {
    call();
  }
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
  return time.count() / calls;
}

void run(std::span<char*> arguments) {
  Results results(take_json_path(arguments), weft::Device::host().name());
  if (!arguments.empty()) {
    throw std::invalid_argument(usage);
  }
  const weft::Stream stream(weft::Device::host());
  const weft::Tensor u(stream.device(), weft::DType::f32, {side, side, side});
  examples::fill_with_random_floats(u, 1);

  Step fused;
  const View next = View(fused.next.data(), weft::DType::f32, u.shape())
                        .slice(0, 1, side - 1)
                        .slice(1, 1, side - 1)
                        .slice(2, 1, side - 1);
  const View residual(&fused.residual, weft::DType::f32, {});
  const weft::Fusion fusion(fused_step);
  const auto call_fusion = [&] { fusion(stream, weft::out(next, residual), weft::in(u)); };

  // The loop is built for each instruction set, so that it suits the CPU that runs the program.
  Step plain;
  const auto loop = weft::detail::HostVersions<PlainStep, float*, float*, const float*>::best();
  const auto call_loop = [&] { loop(plain.next.data(), &plain.residual, u.data<float>()); };

  call_fusion();
  call_loop();
  check(fused, plain);

  // Batches of the two alternate, so that a change in the clock rate slows both alike.
  std::vector<double> fusion_times;
  std::vector<double> loop_times;
  for (int batch = 0; batch < 51; ++batch) {
    fusion_times.push_back(microseconds_of(call_fusion));
    loop_times.push_back(microseconds_of(call_loop));
  }
  const double fusion_time = examples::median(fusion_times);
  const double loop_time = examples::median(loop_times);
  std::cout << text_of("{:>12}{:>12}{:>8}\n{:>12.1f}{:>12.1f}{:>8.2f}\n", "fusion, us", "loop, us",
                       "ratio", fusion_time, loop_time, fusion_time / loop_time);
  results.add("small_stencil", "fusion", {{"time_us", fusion_time}});
  results.add("small_stencil", "loop", {{"time_us", loop_time}});
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
