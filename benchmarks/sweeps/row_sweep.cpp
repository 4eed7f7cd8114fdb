// Runs softmax and RMSNorm over rows of every width, and prints each one's share of copy speed.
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

constexpr const char* usage = R"(usage: weft_row_sweep [COLUMNS...]
  Without COLUMNS: each power of two from 64 to 2^18, its odd neighbours, and those halfway between.
)";

constexpr std::int64_t matrix_bytes = 256 << 20;
constexpr std::int64_t fewest_columns = 64;
constexpr std::int64_t most_columns = 1 << 18;
constexpr double aim = 0.75;

class RowSweep {
 public:
  explicit RowSweep(DType dtype)
      : stream_(weft::Device::best()),
        buffers_(stream_.device()),
        input_(buffers_.random(dtype, {matrix_bytes / weft::size_of(dtype)})),
        weight_(buffers_.random(dtype, {most_columns})),
        output_(buffers_.output(dtype, input_.shape())) {}

  double share(const FusedWorkload& workload, std::int64_t columns) {
    const std::int64_t count = input_.size() / columns * columns;
    const auto matrix = [&](const View& flat) {
      return flat.slice(0, 0, count).reshape({-1, columns});
    };
    Operands operands{{matrix(output_)}, {matrix(input_)}, weft::axes(1)};
    if (workload.name == "rmsnorm") {
      operands.inputs.push_back(weight_.slice(0, 0, columns));
    }
    const auto call = [&] {
      workload.fusion(stream_, weft::out(operands.outputs), weft::in(operands.inputs));
    };
    buffers_.poison_outputs();
    call();
    buffers_.fetch_outputs();
    if (count_wrong(workload, operands, buffers_, false) != 0) {
      throw std::runtime_error(
          text_of("{} of {} columns of {} is wrong", workload.name, columns, input_.dtype()));
    }
    const CopyBaseline baseline(stream_, output_.slice(0, 0, count), input_.slice(0, 0, count));
    return baseline.time(call, {.batches = 3}).share();
  }

 private:
  weft::Stream stream_;
  Buffers buffers_;
  View input_;
  View weight_;
  View output_;
};

void run(std::span<char*> arguments) {
  std::set<std::int64_t> widths;
  for (const char* argument : arguments) {
    widths.insert(parse_count(argument, most_columns, usage));
  }
  for (std::int64_t power = fewest_columns; arguments.empty() && power < most_columns; power *= 2) {
    widths.insert({power, power + 1, power * 3 / 2, (2 * power) - 1, 2 * power});
  }

  std::cout << text_of("{}\n{:>6}{:>10}{:>10}{:>10}\n", weft::Device::best().name(), "dtype",
                       "columns", "softmax", "RMSNorm");
  const std::vector<FusedWorkload> workloads = swept_workloads();
  std::vector<double> shares;
  for (const DType dtype : {DType::f32, DType::bf16}) {
    RowSweep sweep(dtype);
    for (const std::int64_t columns : widths) {
      std::cout << text_of("{:>6}{:>10}", weft::name_of(dtype), columns);
      for (const FusedWorkload& workload : workloads) {
        std::cout << text_of("{:>10.3f}", shares.emplace_back(sweep.share(workload, columns)));
      }
      std::cout << '\n' << std::flush;
    }
  }
  std::cout << summarise_shares(shares, aim) << '\n';
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
