// Checks and times random layouts, each against a copy of the sectors that it must touch.
#include <algorithm>
#include <cstdio>
#include <future>
#include <iostream>
#include <numeric>
#include <stdexcept>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "benchmarks/harness/timing.hpp"
#include "benchmarks/sweeps/layouts/kernels.hpp"
#include "benchmarks/sweeps/layouts/sectors.hpp"
#include "core/support/text.hpp"

namespace bench {
namespace {

using weft::View;
using weft::detail::text_of;

constexpr std::uint64_t seed = 1;
constexpr int layout_count = 200;
constexpr std::array forms = {"lambda", "source"};

constexpr const char* usage =
    R"(usage: weft_layout_sweep [--json FILE] [--tuning A,B,C,D,E] [NUMBER...]
  Runs the layouts with these numbers, from 0 to 199, or else all. --tuning is weft_benchmark's.
)";

struct Case {
  int number;
  RandomLayout layout;
  std::vector<View> views;
  /// There is one launch, and one share below, for each entry of `forms`.
  std::vector<weft::Launch> launches;
  std::array<double, forms.size()> shares{};
  /// What the shares would be multiplied by if partly written sectors counted twice.
  double with_fills = 1;
};

class Sweep {
 public:
  Sweep(std::span<const int> numbers, const weft::Options& options)
      : stream_(weft::Device::best()), options_(options) {
    options_.compute_type = weft::DType::f32;
    for (int i = 0; i < 4; ++i) {
      buffers_.emplace_back(stream_.device(), weft::DType::u8, weft::Dims{sweep_buffer_bytes});
    }
    // Each layout's kernel is compiled on a thread of its own.
    std::vector<std::future<Case>> prepared;
    for (const int number : numbers) {
      prepared.push_back(std::async(std::launch::async, [=, this] { return prepare(number); }));
    }
    for (std::future<Case>& next : prepared) {
      cases_.push_back(next.get());
    }
  }

  void run(const std::string& json_path) {
    Results results(json_path, stream_.device().name());
    std::cout << text_of(
        "{}\n{:>6}{:>8}{:>8}{:>8}{:>7}  layout: shape, then dtype[strides]+offset\n",
        stream_.device().name(), "number", "MB", forms[0], forms[1], "fills");
    for (Case& next : cases_) {
      measure(next, results);
    }
    const auto count = [&](bool (RandomLayout::*is)() const) {
      return std::ranges::count_if(cases_, is, &Case::layout);
    };
    std::cout << text_of("{} layouts: {} permuted, {} misaligned, {} with rows under 8\n",
                         cases_.size(), count(&RandomLayout::is_permuted),
                         count(&RandomLayout::is_misaligned), count(&RandomLayout::has_short_rows));
    for (std::size_t form = 0; form < forms.size(); ++form) {
      summarise(form, false);
      summarise(form, true);
    }
  }

 private:
  Case prepare(int number) const {
    static const weft::JitMap sum(
        "sum", "template <class T, class... A> T sum(A... a) { return (a + ...); }");
    Case made{number, RandomLayout(seed, number), {}, {}};
    for (int i = 0; i < std::ssize(made.layout.operands); ++i) {
      made.views.push_back(made.layout.view(i, buffers_[i].data()));
    }
    const std::span inputs = std::span(made.views).subspan(1);
    weft::Options for_lambda = options_;
    for_lambda.compute_type.reset();
    made.launches = {
        prepare_sum(stream_.device(), made.views[0], inputs, for_lambda),
        sum.prepare(stream_.device(), weft::out(made.views[0]), weft::in(inputs), options_)};
    return made;
  }

  View whole_of(const Case& next, int operand) const {
    const OperandLayout& layout = next.layout.operands[operand];
    return {buffers_[operand].data(), layout.dtype, {layout.end}};
  }

  void measure(Case& next, Results& results) const {
    std::int64_t sectors = 0;
    for (int i = 0; i < std::ssize(next.views); ++i) {
      sectors += count_sectors(next.layout.shape, next.layout.operands[i]).touched;
      fill(stream_, whole_of(next, i), next.number + i);
    }
    const Sectors written = count_sectors(next.layout.shape, next.layout.operands[0]);
    next.with_fills = 1 + (static_cast<double>(written.partial) / static_cast<double>(sectors));
    const std::int64_t bytes = sectors * sector_bytes;
    // If the copy would not fit in a buffer, its time is scaled from that of the part that fits.
    const std::int64_t copied = std::min(bytes / 2, sweep_buffer_bytes);
    const CopyBaseline baseline(stream_, buffers_[3].slice(0, 0, copied),
                                buffers_[1].slice(0, 0, copied));

    for (std::size_t form = 0; form < forms.size(); ++form) {
      fill(stream_, whole_of(next, 0), std::nullopt);
      next.launches[form](stream_);
      if (!sum_is_right(stream_, next.views[0], std::span(next.views).subspan(1),
                        buffers_[3].data())) {
        throw std::runtime_error(text_of("layout {} is wrong by {}", next.number, forms[form]));
      }
      const Timing timing = baseline.time([&] { next.launches[form](stream_); }, {3, 10});
      next.shares[form] =
          timing.share() * static_cast<double>(bytes) / static_cast<double>(2 * copied);
      results.add(
          std::to_string(next.number), forms[form],
          {{"share", next.shares[form]}, {"with_fills", next.shares[form] * next.with_fills}});
    }
    std::cout << text_of("{:>6}{:>8}{:>8.3f}{:>8.3f}{:>7.2f}  {}", next.number, bytes / 1'000'000,
                         next.shares[0], next.shares[1], next.with_fills, next.layout.describe())
              << std::endl;  // NOLINT(performance-avoid-endl): a long run should show its progress.
  }

  void summarise(std::size_t form, bool with_fills) const {
    std::vector<double> shares;
    shares.reserve(cases_.size());
    for (const Case& measured : cases_) {
      shares.push_back(measured.shares[form] * (with_fills ? measured.with_fills : 1));
    }
    std::ranges::sort(shares);
    std::cout << text_of(
        "{}{}: median {:.3f}, tenth percentile {:.3f}, least {:.3f}, {} under 0.60\n", forms[form],
        with_fills ? ", counting fills" : "",
        (shares[(shares.size() - 1) / 2] + shares[shares.size() / 2]) / 2,
        shares[shares.size() / 10], shares[0],
        std::ranges::lower_bound(shares, 0.6) - shares.begin());
  }

  weft::Stream stream_;
  weft::Options options_;
  /// There is a buffer for each operand, and one more for the copy and the check.
  std::vector<weft::Tensor> buffers_;
  std::vector<Case> cases_;
};

void run(std::span<char*> arguments) {
  const std::string json_path = take_json_path(arguments);
  weft::Options options;
  std::vector<int> numbers;
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    int number = 0;
    char extra = 0;
    if (std::string_view(*next) == "--tuning" && next + 1 != arguments.end()) {
      options.tuning = parse_tuning(*++next);
    } else if (std::sscanf(*next, "%4d%c", &number, &extra) == 1 && number >= 0 &&
               number < layout_count) {
      numbers.push_back(number);
    } else {
      throw std::invalid_argument(text_of("cannot use \"{}\"\n{}", *next, usage));
    }
  }
  if (numbers.empty()) {
    numbers.resize(layout_count);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  Sweep(numbers, options).run(json_path);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
