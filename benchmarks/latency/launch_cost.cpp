// Times a call on a tiny input against a bare launch of a kernel that does the same.
#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "examples/support/native.hpp"
#include "weft/weft.hpp"

namespace bench {
namespace {

using weft::in;
using weft::out;

constexpr const char* usage = "usage: weft_launch_cost [--json FILE]\n";
constexpr int elements = 1024;
constexpr int calls_in_batch = 500;
constexpr int batches = 41;

__global__ void bare_add(float* sum, const float* a, const float* b, unsigned count) {
  // NOLINTNEXTLINE(readability-static-accessed-through-instance): HIP declares them so.
  const unsigned i = (blockIdx.x * blockDim.x) + threadIdx.x;
  if (i < count) {
    sum[i] = a[i] + b[i];
  }
}

struct Add {
  WEFT_FN float operator()(float a, float b) const { return a + b; }
};

struct Contender {
  std::string name;
  /// Makes `calls_in_batch` calls.
  std::function<void()> batch;
};

template <class Call>
std::function<void()> repeated(Call call) {
  return [call] {
    for (int i = 0; i < calls_in_batch; ++i) {
      call();
    }
  };
}

/// Prints each contender's time as a multiple of the first one's. Their batches alternate, so that
/// a change in the clock rate slows all alike.
void race(const weft::Stream& stream, const char* title, Results& results,
          const std::vector<Contender>& contenders) {
  std::cout << title << ":\n";
  std::vector<std::vector<double>> times(contenders.size());
  for (int batch = 0; batch < batches; ++batch) {
    for (std::size_t i = 0; i < contenders.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      contenders[i].batch();
      stream.wait();
      const std::chrono::duration<double, std::micro> time =
          std::chrono::steady_clock::now() - start;
      times[i].push_back(time.count() / calls_in_batch);
    }
  }
  for (std::size_t i = 0; i < contenders.size(); ++i) {
    std::sort(times[i].begin(), times[i].end());
    const double median = times[i][batches / 2];
    std::cout << std::left << std::setw(40) << contenders[i].name << std::fixed
              << std::setprecision(2) << median << " us  " << median / times[0][batches / 2]
              << "x\n";
    results.add(title, contenders[i].name, {{"time_us", median}});
  }
}

void run(std::span<char*> arguments) {
  const std::string json_path = take_json_path(arguments);
  if (!arguments.empty()) {
    throw std::invalid_argument(usage);
  }
  const weft::Device device = weft::Device::gpu();
  const weft::Stream stream(device);
  Results results(json_path, device.name());
  const weft::Tensor a = weft::Tensor::from(device, std::vector<float>(elements, 1));
  const weft::Tensor sum = weft::Tensor::from(device, std::vector<float>(elements, 0));
  const weft::JitMap add("add", "template <class T> T add(T a, T b) { return a + b; }");
  const weft::Launch lambda = weft::prepare_map(device, out(sum), in(sum, a), Add{});
  const weft::Launch source = add.prepare(device, out(sum), in(sum, a));
  const auto bare = [&] {
    bare_add<<<elements / 256, 256, 0, native::handle(stream)>>>(
        sum.data<float>(), sum.data<float>(), a.data<float>(), elements);
  };

  std::cout << device.name() << '\n';
  const std::vector<Contender> on_stream = {
      {"bare launch", repeated(bare)},
      {"lambda, prepared", repeated([&] { lambda(stream); })},
      {"source, prepared", repeated([&] { source(stream); })},
      {"lambda, prepared, operands given", repeated([&] { lambda(stream, out(sum), in(sum, a)); })},
      {"source, prepared, operands given", repeated([&] { source(stream, out(sum), in(sum, a)); })},
      {"lambda, unprepared", repeated([&] { weft::map(stream, out(sum), in(sum, a), Add{}); })},
      {"source, unprepared", repeated([&] { add(stream, out(sum), in(sum, a)); })}};
  race(stream, "map", results, on_stream);

  const weft::Tensor total(device, weft::DType::f32, {});
  const weft::JitReduce reducer("sum");
  const weft::Launch reduction = reducer.prepare(device, out(total), in(a), weft::all_axes);
  race(stream, "sum", results,
       {on_stream[0],
        {"prepared", repeated([&] { reduction(stream); })},
        {"prepared, operands given", repeated([&] { reduction(stream, out(total), in(a)); })},
        {"unprepared", repeated([&] { reducer(stream, out(total), in(a), weft::all_axes); })}});

  const weft::Fusion one(
      [](weft::Value x) { return x - mean(x, weft::all_axes, weft::keep_dims); });
  const weft::Fusion two([](weft::Value x) {
    return x - max(x, weft::axes(0), weft::keep_dims) - max(x, weft::axes(1), weft::keep_dims);
  });
  const weft::View from = a.reshape({32, -1});
  const weft::Tensor to(device, weft::DType::f32, from.shape());
  for (const weft::Fusion* fusion : {&one, &two}) {
    const weft::Launch fused = fusion->prepare(device, out(to), in(from));
    race(stream, fusion == &one ? "fusion of one kernel" : "fusion of two kernels", results,
         {on_stream[0],
          {"prepared", repeated([&] { fused(stream); })},
          {"prepared, operands given", repeated([&] { fused(stream, out(to), in(from)); })},
          {"unprepared", repeated([&] { (*fusion)(stream, out(to), in(from)); })}});
  }

  const weft::Options dependent{.dependent_launch = true};
  const native::Graph graphs[] = {
      {stream, repeated(bare)},
      {stream, repeated([&] { lambda(stream); })},
      {stream, repeated([&] { source(stream); })},
      {stream, repeated([&] { weft::map(stream, out(sum), in(sum, a), Add{}, dependent); })},
      {stream, repeated([&] { add(stream, out(sum), in(sum, a), dependent); })}};
  const std::vector<Contender> in_graph = {
      {"bare launch", [&] { graphs[0].replay(); }},
      {"lambda", [&] { graphs[1].replay(); }},
      {"source", [&] { graphs[2].replay(); }},
      {"lambda, dependent launch", [&] { graphs[3].replay(); }},
      {"source, dependent launch", [&] { graphs[4].replay(); }}};
  race(stream, "map in a graph", results, in_graph);

  // The bare launch has also run beside the sum and the two fusions.
  const auto calls =
      static_cast<float>((on_stream.size() + 3 + in_graph.size()) * batches * calls_in_batch);
  if (sum.to_vector<float>() != std::vector<float>(elements, calls) ||
      total.to_vector<float>()[0] != elements) {
    throw std::runtime_error("the sum is not the number of calls");
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, bench::run);
}
