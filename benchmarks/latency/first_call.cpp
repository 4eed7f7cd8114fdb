// Times a call from source text to a finished result, for a function that is new to the process.
// peers/first_call.py runs it with a cold cache and a warm one.
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <string>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "benchmarks/workloads/check.hpp"

namespace bench {
namespace {

constexpr const char* usage =
    R"(usage: weft_first_call [--json FILE] contiguous|strided|transposed|fused
  Prints the milliseconds of the first call of each of five functions, or of each fused workload.
  The first opens the compiler.
)";

void time_once(const weft::Stream& stream, const std::string& name, Results& results,
               const std::function<void()>& call) {
  const auto start = std::chrono::steady_clock::now();
  call();
  stream.wait();
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  std::cout << name << ' ' << time.count() << '\n';
  results.add(name, "weft", {{"time_us", 1000 * time.count()}});
}

void time_fusions(const weft::Stream& stream, Results& results) {
  for (const FusedWorkload& workload : fused_workloads()) {
    Buffers buffers(stream.device());
    const Operands operands = workload.make(buffers, false);
    time_once(stream, workload.name, results, [&] {
      workload.fusion(stream, weft::out(operands.outputs),
                      weft::in(operands.inputs, workload.more_inputs));
    });
    buffers.fetch_outputs();
    if (count_wrong(workload, operands, buffers, false) != 0) {
      throw std::runtime_error(workload.name + " is wrong");
    }
  }
}

void time_maps(const weft::Stream& stream, const std::string& layout, Results& results) {
  constexpr std::size_t side = 1024;
  const auto a =
      weft::Tensor::from(stream.device(), std::vector<float>(side * side, 2), {side, side});
  const weft::Tensor y(stream.device(), weft::DType::f32, a.shape());
  weft::View b = a;
  if (layout == "strided") {
    b = a.select(0, 0);
  } else if (layout == "transposed") {
    b = a.permute({1, 0});
  } else if (layout != "contiguous") {
    throw std::invalid_argument(usage);
  }

  for (int number = 0; number < 5; ++number) {
    const std::string source =
        "template <class T> T f(T a, T b) { return a * b + " + std::to_string(number) + "; }";
    time_once(stream, layout + std::to_string(number), results,
              [&] { weft::JitMap("f", source)(stream, weft::out(y), weft::in(a, b)); });
    if (y.to_vector<float>() != std::vector<float>(y.size(), static_cast<float>(4 + number))) {
      throw std::runtime_error("the result is wrong");
    }
  }
}

void run(std::span<char*> arguments) {
  const weft::Stream stream(weft::Device::best());
  Results results(take_json_path(arguments), stream.device().name());
  const std::string kind = arguments.size() == 1 ? arguments[0] : "";
  kind == "fused" ? time_fusions(stream, results) : time_maps(stream, kind, results);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
