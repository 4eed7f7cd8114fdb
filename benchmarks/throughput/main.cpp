// Checks each workload's result, then prints its time and its share of copy speed.
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>

#include "benchmarks/harness/arguments.hpp"
#include "benchmarks/harness/results.hpp"
#include "benchmarks/harness/timing.hpp"
#include "benchmarks/throughput/cub_runner.hpp"
#include "benchmarks/workloads/check.hpp"
#include "benchmarks/workloads/source_form.hpp"
#include "core/support/text.hpp"
#include "examples/engine/engine.hpp"

namespace bench {
namespace {

using weft::detail::joined;
using weft::detail::text_of;

constexpr const char* usage = R"(usage: weft_benchmark [OPTION...] [WORKLOAD...]
  --cpu           run on the CPU even if there is a GPU
  --gpu           fail if there is no GPU
  --json FILE     also write the rows to FILE
  --no-odd        leave out each workload's second, odd shape
  --only-odd      leave out each workload's first, round shape
  --fill-cache    check and time nothing, but compile the kernels of maps, reductions and fusions
  --fast-math     compile source text with fast_math
  --batch-invariant     run reductions with batch_invariant
  --tuning A,B,C,D,E    block_threads, thread_bytes, vector_bytes, tile_threads and tile_bytes;
                        given again, each is timed
  --emit TARGET FOLDER  time nothing, but write the kernel of each workload from source text
)";

struct Settings {
  bool cpu = false;
  /// Says for each shape to be measured whether it is the odd one.
  std::vector<bool> shapes = {false, true};
  bool only_fills_cache = false;
  std::string json_path;
  std::optional<weft::Target> emit_target;
  std::string emit_folder;
  weft::Options options;
  /// Each of these tunings is timed in turn. If there are none, the target's default is timed.
  std::vector<std::string> tunings;
  std::vector<Workload> workloads;
  std::vector<FusedWorkload> fused;
  std::vector<Example> engine;
};

struct Row {
  std::string name;
  bool odd;
  std::string form;
  Timing timing;
};

template <bool FromGpuCompiler>
std::vector<Workload> all_workloads() {
  std::vector<Workload> all = map_workloads<FromGpuCompiler>();
  std::ranges::copy(layout_workloads<FromGpuCompiler>(), std::back_inserter(all));
  std::ranges::copy(reduce_workloads(), std::back_inserter(all));
  return all;
}

Settings parse(std::span<char*> arguments) {
  Settings settings;
  settings.json_path = take_json_path(arguments);
  settings.cpu = std::ranges::count(arguments, std::string_view("--cpu")) != 0 ||
                 weft::Device::gpu_count() == 0;
  const std::vector<Workload> all =
      settings.cpu ? all_workloads<false>() : all_workloads<WEFT_BUILT_FOR_GPU>();
  const std::vector<FusedWorkload> all_fused = fused_workloads();
  for (auto next = arguments.begin(); next != arguments.end(); ++next) {
    const std::string_view argument = *next;
    const bool has_value = next + 1 != arguments.end();
    const auto named = std::ranges::find(all, argument, &Workload::name);
    const auto fused = std::ranges::find(all_fused, argument, &FusedWorkload::name);
    const auto* const example = std::ranges::find(engine_examples, argument, &Example::name);
    if (argument == "--cpu") {
      settings.cpu = true;
    } else if (argument == "--gpu") {
      weft::Device::gpu();
    } else if (argument == "--no-odd") {
      settings.shapes = {false};
    } else if (argument == "--only-odd") {
      settings.shapes = {true};
    } else if (argument == "--fill-cache") {
      settings.only_fills_cache = true;
    } else if (argument == "--fast-math") {
      settings.options.fast_math = true;
    } else if (argument == "--batch-invariant") {
      settings.options.batch_invariant = true;
    } else if (argument == "--tuning" && has_value) {
      settings.options.tuning = parse_tuning(settings.tunings.emplace_back(*++next));
    } else if (argument == "--emit" && arguments.end() - next > 2) {
      settings.emit_target = weft::Target::parse(*++next);
      settings.emit_folder = *++next;
    } else if (named != all.end()) {
      settings.workloads.push_back(*named);
    } else if (fused != all_fused.end()) {
      settings.fused.push_back(*fused);
    } else if (example != engine_examples.end()) {
      settings.engine.push_back(*example);
    } else {
      std::vector<std::string> names(all.size());
      std::ranges::transform(all, names.begin(), &Workload::name);
      std::ranges::transform(all_fused, std::back_inserter(names), &FusedWorkload::name);
      for (const Example& other : engine_examples) {
        names.emplace_back(other.name);
      }
      throw std::invalid_argument(
          text_of("cannot use \"{}\"\n{}workloads: {}", argument, usage, joined(names, " ")));
    }
  }
  if (settings.workloads.empty() && settings.fused.empty() && settings.engine.empty()) {
    settings.workloads = all;
    settings.fused = all_fused;
    settings.engine.assign(engine_examples.begin(), engine_examples.end());
  }
  return settings;
}

void report(const Row& row, const std::string& tuning, Results& results) {
  std::cout << text_of("{:<26}{:<7}{:<8}{:>12.1f}{:>12.1f}{:>8.3f}  {}\n", row.name,
                       row.odd ? "odd" : "", row.form, row.timing.work, row.timing.copy,
                       row.timing.share(), tuning)
            << std::flush;
  results.add(row.odd ? row.name + "_odd" : row.name, row.form,
              {{"time_us", row.timing.work}, {"copy_us", row.timing.copy}});
}

/// Holds one workload's buffers, and checks and times each way of calling it.
class Measurement {
 public:
  template <class AnyWorkload>
  Measurement(const AnyWorkload& workload, bool odd, const weft::Stream& stream, Results& results)
      : buffers(stream.device()),
        operands(workload.make(buffers, odd)),
        row_{workload.name, odd, "", {}},
        baseline_(stream, buffers.bytes()),
        results_(results) {}

  void run(const char* form, const std::string& tuning, const std::function<void()>& call,
           const std::function<std::int64_t()>& count_wrong) {
    buffers.poison_outputs();
    call();
    // Outputs that have the same bits as the previous call's have been checked already.
    if (const std::int64_t wrong = buffers.fetch_outputs() ? count_wrong() : 0) {
      throw std::runtime_error(text_of("{} by {}: {} elements are wrong", row_.name, form, wrong));
    }
    row_.form = form;
    row_.timing = baseline_.time(call);
    report(row_, tuning, results_);
  }

  Buffers buffers;
  Operands operands;

 private:
  Row row_;
  CopyBaseline baseline_;
  Results& results_;
};

void measure(const Workload& workload, bool odd, const weft::Stream& stream,
             const Settings& settings, Results& results) {
  weft::Options options = settings.options;
  Measurement measurement(workload, odd, stream, results);
  const Operands& operands = measurement.operands;
  const Buffers& buffers = measurement.buffers;
  const SourceForm source(workload, operands);
  const weft::Fusion fusion = fusion_form(workload, operands.axes);
  const weft::Outputs outputs = weft::out(operands.outputs);
  const weft::Inputs inputs = weft::in(operands.inputs);
  const auto check = [&] {
    return workload.statistic == Statistic::none
               ? count_wrong(workload, operands, buffers, options.fast_math)
               : count_wrong_totals(workload.statistic, operands, buffers, buffers);
  };
  for (const std::string& tuning :
       settings.tunings.empty() ? std::vector<std::string>(1) : settings.tunings) {
    options.tuning = tuning.empty() ? std::nullopt : std::optional(parse_tuning(tuning));
    measurement.run("lambda", tuning, [&] { workload.lambda(stream, operands, options); }, check);
    measurement.run("source", tuning, [&] { source.run(stream, options); }, check);
    measurement.run("fusion", tuning, [&] { fusion(stream, outputs, inputs, options); }, check);
  }
  if (const Runner cub = stream.device().is_gpu() ? cub_runner(workload.name) : nullptr) {
    measurement.run("cub", "", [&] { cub(stream, operands, options); }, check);
  }
}

void measure(const FusedWorkload& workload, bool odd, const weft::Stream& stream,
             const Settings& settings, Results& results) {
  Measurement measurement(workload, odd, stream, results);
  const Operands& operands = measurement.operands;
  const weft::Outputs outputs = weft::out(operands.outputs);
  const weft::Inputs inputs = weft::in(operands.inputs, workload.more_inputs);
  measurement.run(
      "fusion", "", [&] { workload.fusion(stream, outputs, inputs, settings.options); },
      [&] {
        return count_wrong(workload, operands, measurement.buffers, settings.options.fast_math);
      });
}

/// An example checks its own results, and takes none of the command line's options.
void measure(const Example& example, bool odd, const weft::Stream& stream,
             const Settings& /*settings*/, Results& results) {
  Harness harness(stream, odd);
  example.run(harness);
  for (const Harness::Result& result : harness.results()) {
    report({result.name, odd, result.form, result.timing}, "", results);
  }
}

void fill_cache(const Settings& settings, bool odd, const weft::Stream& stream) {
  for (const Workload& workload : settings.workloads) {
    Buffers buffers = Buffers::unfilled(stream.device());
    const Operands operands = workload.make(buffers, odd);
    SourceForm(workload, operands).run(stream, settings.options);
    fusion_form(workload, operands.axes)(stream, weft::out(operands.outputs),
                                         weft::in(operands.inputs), settings.options);
    stream.wait();
  }
  for (const FusedWorkload& workload : settings.fused) {
    Buffers buffers = Buffers::unfilled(stream.device());
    const Operands operands = workload.make(buffers, odd);
    workload.fusion(stream, weft::out(operands.outputs),
                    weft::in(operands.inputs, workload.more_inputs), settings.options);
    stream.wait();
  }
}

void emit(const Settings& settings, const weft::Target& target) {
  const auto write = [&](const std::string& name, const weft::Plan& plan) {
    const std::vector<std::byte> code = plan.compile().at(0);
    const std::string path = text_of("{}/{}", settings.emit_folder, name);
    if (!std::ofstream(path, std::ios::binary)
             .write(reinterpret_cast<const char*>(code.data()), std::ssize(code))
             .flush()) {
      throw std::runtime_error(text_of("cannot write {}", path));
    }
  };
  Buffers buffers = Buffers::placeholders();
  for (const Workload& workload : settings.workloads) {
    write(workload.name,
          SourceForm(workload, workload.make(buffers, false)).plan(target, settings.options));
  }
  for (const FusedWorkload& workload : settings.fused) {
    const Operands operands = workload.make(buffers, false);
    write(workload.name,
          workload.fusion.plan(target, weft::out(operands.outputs),
                               weft::in(operands.inputs, workload.more_inputs), settings.options));
  }
}

void run(const Settings& settings) {
  if (settings.emit_target) {
    emit(settings, *settings.emit_target);
    return;
  }
  const weft::Device device = settings.cpu ? weft::Device::host() : weft::Device::best();
  const weft::Stream stream(device);
  if (settings.only_fills_cache) {
    for (const bool odd : settings.shapes) {
      fill_cache(settings, odd, stream);
    }
    return;
  }
  const std::string card =
      device.is_gpu()
          ? device.name()
          : text_of("{} CPU, {} threads", device.target().architecture, omp_get_max_threads());
  Results results(settings.json_path, card);
  std::cout << text_of("{}\n{:<26}{:<7}{:<8}{:>12}{:>12}{:>8}\n", card, "workload", "shape", "form",
                       "time, us", "copy, us", "share");

  const auto measure_each = [&](const auto& workloads) {
    for (const auto& workload : workloads) {
      for (const bool odd : settings.shapes) {
        measure(workload, odd, stream, settings, results);
      }
    }
  };
  measure_each(settings.workloads);
  measure_each(settings.fused);
  measure_each(settings.engine);
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, [](std::span<char*> arguments) {
    bench::run(bench::parse(arguments));
  });
}
