// Times how long a fusion takes to trace, schedule and turn into source, as its operations grow.
#include <algorithm>
#include <chrono>
#include <iostream>
#include <stdexcept>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "core/support/text.hpp"
#include "weft/weft.hpp"

namespace bench {
namespace {

using weft::axes;
using weft::keep_dims;
using weft::Value;
using weft::detail::text_of;

constexpr const char* usage = "usage: weft_planning_time [--json FILE]\n";
constexpr int step_operations = 5;

struct Chain {
  const char* name;
  Value (*step)(const Value& x);
};

Value pointwise(const Value& x) {
  return abs(sin(x * x) + x) / x;
}

Value along_rows(const Value& x) {
  return abs(sin(x * x)) - max(x, axes(1), keep_dims);
}

Value along_both(const Value& x) {
  const Value centred = abs(x - max(x, axes(1), keep_dims));
  return centred - max(centred, axes(0), keep_dims);
}

double median_milliseconds(const Chain& chain, int operations) {
  const weft::Target target = weft::Target::parse("sm_90");
  const weft::View x = weft::View::placeholder(weft::DType::f32, {1024, 1024});
  std::array<double, 5> times{};
  for (double& time : times) {
    const weft::Fusion fusion([&](Value value) {
      for (int done = 0; done < operations; done += step_operations) {
        value = chain.step(value);
      }
      return value;
    });
    const auto start = std::chrono::steady_clock::now();
    fusion.plan(target, weft::out(x), weft::in(x));
    time =
        std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void run(std::span<char*> arguments) {
  Results results(take_json_path(arguments), weft::Device::host().name());
  if (!arguments.empty()) {
    throw std::invalid_argument(usage);
  }
  std::cout << text_of("{:<28}{:>10}{:>10}{:>8}\n", "milliseconds", "1,000", "10,000", "ratio");
  for (const Chain& chain :
       {Chain{"pointwise", pointwise}, Chain{"reductions along rows", along_rows},
        Chain{"along rows and columns", along_both}}) {
    const double few = median_milliseconds(chain, 1000);
    const double many = median_milliseconds(chain, 10'000);
    std::cout << text_of("{:<28}{:>10.1f}{:>10.1f}{:>8.1f}\n", chain.name, few, many, many / few)
              << std::flush;
    results.add(chain.name, "1000", {{"time_us", 1000 * few}});
    results.add(chain.name, "10000", {{"time_us", 1000 * many}});
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
