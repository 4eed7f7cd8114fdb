// Checks each workload's result, then prints its time and its share of copy speed.
#include <omp.h>

#include <algorithm>
#include <fstream>
#include <iostream>
#include <optional>
#include <span>
#include <stdexcept>

#include "benchmarks/harness/arguments.hpp"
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
  --fast-math     compile source text with fast_math
  --batch-invariant     run reductions with batch_invariant
  --tuning A,B,C,D,E    block_threads, thread_bytes, vector_bytes, tile_threads and tile_bytes;
                        given again, each is timed
  --emit TARGET FOLDER  time nothing, but write the kernel of each workload from source text
)";

struct Settings {
  bool cpu = false;
  bool odd = true;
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
  std::int64_t bytes;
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
      settings.odd = false;
    } else if (argument == "--fast-math") {
      settings.options.fast_math = true;
    } else if (argument == "--batch-invariant") {
      settings.options.batch_invariant = true;
    } else if (argument == "--json" && has_value) {
      settings.json_path = *++next;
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

void print(const Row& row, const std::string& tuning) {
  std::cout << text_of("{:<26}{:<7}{:<8}{:>12.1f}{:>12.1f}{:>8.3f}  {}\n", row.name,
                       row.odd ? "odd" : "", row.form, row.timing.work, row.timing.copy,
                       row.timing.share(), tuning)
            << std::flush;
}

/// Holds one workload's buffers, and checks and times each way of calling it.
class Measurement {
 public:
  template <class AnyWorkload>
  Measurement(const AnyWorkload& workload, bool odd, const weft::Stream& stream,
              std::vector<Row>& rows)
      : buffers(stream.device()),
        operands(workload.make(buffers, odd)),
        row_{workload.name, odd, "", buffers.bytes(), {}},
        baseline_(stream, row_.bytes),
        rows_(rows) {}

  void run(const char* form, const std::string& tuning, const std::function<void()>& call,
           const std::function<std::int64_t()>& count_wrong) {
    buffers.poison_outputs();
    call();
    // Outputs that have the same bits as the previous call's have been checked already.
    if (const std::int64_t wrong = buffers.fetch_outputs() ? count_wrong() : 0) {
      throw std::runtime_error(text_of("{} by {}: {} elements are wrong", row_.name, form, wrong));
    }
    Row& row = rows_.emplace_back(row_);
    row.form = form;
    row.timing = baseline_.time(call);
    print(row, tuning);
  }

  Buffers buffers;
  Operands operands;

 private:
  Row row_;
  CopyBaseline baseline_;
  std::vector<Row>& rows_;
};

void measure(const Workload& workload, bool odd, const weft::Stream& stream,
             const Settings& settings, std::vector<Row>& rows) {
  weft::Options options = settings.options;
  Measurement measurement(workload, odd, stream, rows);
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
             const Settings& settings, std::vector<Row>& rows) {
  Measurement measurement(workload, odd, stream, rows);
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
             const Settings& /*settings*/, std::vector<Row>& rows) {
  Harness harness(stream, odd);
  example.run(harness);
  for (const Harness::Result& result : harness.results()) {
    print(rows.emplace_back(Row{result.name, odd, result.form, result.bytes, result.timing}), "");
  }
}

void write_json(std::ofstream& file, const std::vector<Row>& rows, const std::string& card,
                bool fast_math) {
  std::vector<std::string> lines;
  lines.reserve(rows.size());
  for (const Row& row : rows) {
    lines.push_back(text_of(
        R"(  {{"name": "{}{}", "form": "{}", "share": {:.4f}, "time_us": {:.2f}, "copy_us": {:.2f}, "bytes": {}, "fast_math": {}, "card": "{}"}})",
        row.name, row.odd ? "_odd" : "", row.form, row.timing.share(), row.timing.work,
        row.timing.copy, row.bytes, fast_math, card));
  }
  if (!(file << text_of("[\n{}\n]\n", joined(lines, ",\n")) << std::flush)) {
    throw std::runtime_error("cannot write the JSON file");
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
  std::ofstream json;
  if (!settings.json_path.empty()) {
    json.open(settings.json_path, std::ios::app);
    if (!json) {
      throw std::runtime_error(text_of("cannot open {} for writing", settings.json_path));
    }
  }
  const weft::Device device = settings.cpu ? weft::Device::host() : weft::Device::best();
  const std::string card =
      device.is_gpu()
          ? device.name()
          : text_of("{} CPU, {} threads", device.target().architecture, omp_get_max_threads());
  std::cout << text_of("{}\n{:<26}{:<7}{:<8}{:>12}{:>12}{:>8}\n", card, "workload", "shape", "form",
                       "time, us", "copy, us", "share");

  const weft::Stream stream(device);
  std::vector<Row> rows;
  const auto measure_each = [&](const auto& workloads) {
    for (const auto& workload : workloads) {
      measure(workload, false, stream, settings, rows);
      if (settings.odd) {
        measure(workload, true, stream, settings, rows);
      }
    }
  };
  measure_each(settings.workloads);
  measure_each(settings.fused);
  measure_each(settings.engine);
  if (json.is_open()) {
    // The file is emptied only now, so that a failed run leaves the last one's figures.
    json = std::ofstream(settings.json_path);
    write_json(json, rows, card, settings.options.fast_math);
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, bench::usage, [](std::span<char*> arguments) {
    bench::run(bench::parse(arguments));
  });
}
