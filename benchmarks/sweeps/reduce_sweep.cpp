// Sums matrices of every width over each axis, and prints each one's share of copy speed.
#include <algorithm>
#include <iostream>
#include <set>
#include <stdexcept>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/timing.hpp"
#include "benchmarks/workloads/check.hpp"
#include "core/support/text.hpp"

namespace bench {
namespace {

using weft::DType;
using weft::View;
using weft::detail::text_of;

constexpr const char* usage = R"(usage: weft_reduce_sweep [--batch-invariant] [COLUMNS...]
  Without COLUMNS: each power of two from 2 to 2^26, and its odd neighbours.
)";

constexpr std::int64_t matrix_bytes = 256 << 20;
constexpr std::int64_t most_columns = (1 << 26) + 1;
constexpr double aim = 0.75;
constexpr std::array forms = {"lambda", "source"};

class ReduceSweep {
 public:
  ReduceSweep(DType dtype, const weft::Options& options)
      : stream_(weft::Device::best()),
        options_(options),
        buffers_(stream_.device()),
        elements_(matrix_bytes / weft::size_of(dtype)),
        // With two spare elements, a row of 2^26 + 1 columns fits as often as one of 2^26.
        input_(buffers_.random(dtype, {elements_ + 2})),
        copied_(buffers_.scratch(dtype, {elements_})) {}

  /// Returns the share of copy speed for each entry of `forms`.
  std::array<double, forms.size()> shares(std::int64_t columns, int axis) {
    const weft::Dims shape = {(elements_ + 2) / columns, columns};
    const View x = input_.slice(0, 0, shape[0] * columns).reshape(shape);
    Buffers outputs(stream_.device());
    const Operands operands{{outputs.output(x.dtype(), {shape[1 - axis]})}, {x}, weft::axes(axis)};
    const std::int64_t half = std::min((x.size() + operands.outputs[0].size()) / 2, elements_);
    const CopyBaseline baseline(stream_, copied_.slice(0, 0, half), input_.slice(0, 0, half));

    const std::array<std::function<void()>, forms.size()> calls = {
        [&] { lambda_(stream_, operands, options_); },
        [&] {
          source_(stream_, weft::out(operands.outputs), weft::in(x), operands.axes, options_);
        }};
    std::array<double, forms.size()> found{};
    for (std::size_t form = 0; form < forms.size(); ++form) {
      outputs.poison_outputs();
      calls.at(form)();
      if (outputs.fetch_outputs() &&
          count_wrong_totals(Statistic::sum, operands, buffers_, outputs) != 0) {
        throw std::runtime_error(text_of("{} columns of {} over axis {} by {}: the sums are wrong",
                                         columns, x.dtype(), axis, forms.at(form)));
      }
      found.at(form) = baseline.time(calls.at(form), {.batches = 3}).share();
    }
    return found;
  }

 private:
  weft::Stream stream_;
  weft::Options options_;
  Buffers buffers_;
  std::int64_t elements_;
  View input_;
  View copied_;
  Runner lambda_ = reduce_workloads().front().lambda;
  weft::JitReduce source_{"sum"};
};

void run(std::span<char*> arguments) {
  weft::Options options;
  std::set<std::int64_t> widths;
  for (const std::string argument : arguments) {
    if (argument == "--batch-invariant") {
      options.batch_invariant = true;
      continue;
    }
    widths.insert(parse_count(argument.c_str(), most_columns, usage));
  }
  if (widths.empty()) {
    for (std::int64_t power = 2; power < most_columns; power *= 2) {
      widths.insert({std::max<std::int64_t>(power - 1, 2), power, power + 1});
    }
  }

  std::cout << text_of("{}\n{:>6}{:>10}{:>24}{:>24}\n", weft::Device::best().name(), "dtype",
                       "columns", "axis 0: lambda, source", "axis 1: lambda, source");
  std::array<std::vector<double>, forms.size()> all;
  for (const DType dtype : {DType::f32, DType::bf16}) {
    ReduceSweep sweep(dtype, options);
    for (const std::int64_t columns : widths) {
      std::cout << text_of("{:>6}{:>10}", weft::name_of(dtype), columns);
      for (const int axis : {0, 1}) {
        const auto shares = sweep.shares(columns, axis);
        std::cout << text_of("{:>16.3f}{:>8.3f}", shares[0], shares[1]);
        all[0].push_back(shares[0]);
        all[1].push_back(shares[1]);
      }
      std::cout << '\n' << std::flush;
    }
  }
  for (std::size_t form = 0; form < forms.size(); ++form) {
    std::cout << text_of("{}: {}\n", forms.at(form), summarise_shares(all.at(form), aim));
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
