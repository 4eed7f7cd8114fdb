// weft_replay: writes down the kernels and launches of many calls, with no GPU. scripts/replay
// compares two commits by it, as docs/testing.md describes.
#include <malloc.h>

#include <cstdio>

#include "benchmarks/workloads/source_form.hpp"
#include "core/support/text.hpp"
#include "tests/differential/placement.hpp"
#include "tests/differential/spelling.hpp"
#include "tests/replay/recording_gpu.hpp"

namespace test::replay {
namespace {

using weft::detail::text_of;

/// Makes every call on one target. The CPU has no launches, so there a call is only planned.
class Replayer {
 public:
  /// `gpu` is null for the CPU.
  Replayer(Record& record, RecordingGpu* gpu)
      : record_(record),
        gpu_(gpu),
        device_(gpu != nullptr ? gpu->device(0) : weft::Device::host()) {}

  void replay_workloads() {
    for (const bool odd : {false, true}) {
      for (const auto& workloads :
           {bench::map_workloads<WEFT_BUILT_FOR_GPU>(),
            bench::layout_workloads<WEFT_BUILT_FOR_GPU>(), bench::reduce_workloads()}) {
        for (const bench::Workload& workload : workloads) {
          replay(workload, odd);
        }
      }
      for (const bench::FusedWorkload& workload : bench::fused_workloads()) {
        bench::Buffers buffers = begin_workload(workload.name, odd, "fusion");
        const bench::Operands operands = workload.make(buffers, odd);
        call(form_of("fusion", workload.fusion), weft::out(operands.outputs),
             weft::in(operands.inputs, workload.more_inputs), {});
      }
    }
  }

  /// One in three is large enough for the planners to choose tiles and parts by themselves.
  void replay_case(int seed) {
    fuzz::Choices choices({{"most_growth", seed % 3 == 0 ? 300 : 0}}, seed);
    std::optional<fuzz::Case> made = fuzz::Case::from(choices);
    if (!made) {
      return;
    }
    if (seed % 3 == 0) {
      made->forced = {};
      made->tile_bytes = 0;
    }
    begin(text_of("case {}", seed));
    const fuzz::Data data(*made, 0, false);
    const fuzz::Placement placement(*made, data, choices, "at.", device_);
    call(fuzz::spell(*made), placement.outputs(), placement.inputs(), made->options());
  }

 private:
  void begin(std::string_view call) {
    record_.begin(text_of("{} on {}", call, gpu_ != nullptr ? device_.name() : "the CPU"));
    if (gpu_ != nullptr) {
      gpu_->forget_memory();
    }
  }

  bench::Buffers begin_workload(std::string_view name, bool odd, std::string_view form) {
    begin(text_of("{}{} by {}", name, odd ? " (odd)" : "", form));
    return gpu_ != nullptr ? bench::Buffers::unfilled(device_) : bench::Buffers::placeholders();
  }

  void replay(const bench::Workload& workload, bool odd) {
    for (const std::string_view form : {"lambda", "source", "fusion"}) {
      bench::Buffers buffers = begin_workload(workload.name, odd, form);
      const bench::Operands operands = workload.make(buffers, odd);
      if (form == "fusion") {
        call(form_of("fusion", bench::fusion_form(workload, operands.axes)),
             weft::out(operands.outputs), weft::in(operands.inputs), {});
      } else if (gpu_ != nullptr && form == "source") {
        bench::SourceForm(workload, operands).run(stream_, {});
      } else if (gpu_ != nullptr) {
        noting_refusal([&] { workload.lambda(stream_, operands, {}); });
      } else if (form == "source") {
        add_plan(bench::SourceForm(workload, operands).plan(device_.target(), {}));
      }
    }
  }

  void call(const Form& form, const weft::Outputs& outputs, const weft::Inputs& inputs,
            const weft::Options& options) {
    noting_refusal([&] {
      if (gpu_ != nullptr) {
        form.run(stream_, outputs, inputs, options);
        const weft::Launch prepared = form.prepare(device_, outputs, inputs, options);
        prepared(stream_);
        prepared(stream_, outputs, inputs);
      } else {
        add_plan(form.plan(device_.target(), outputs, inputs, options));
      }
    });
  }

  void add_plan(const weft::Plan& plan) {
    const std::string source = plan.source();
    record_.add(source.empty() ? "no source" : record_.keep(source));
  }

  /// A refusal is recorded without its text, which is free to change. Any other error ends the run.
  void noting_refusal(const std::function<void()>& work) {
    try {
      work();
    } catch (const weft::ArgumentError&) {
      record_.add("refused");
    }
  }

  Record& record_;
  RecordingGpu* gpu_;
  weft::Device device_;
  /// A borrowed stream keeps no workspace, so no call's addresses depend on an earlier call.
  weft::Stream stream_{device_, nullptr};
};

void replay_all(const std::string& folder, int cases) {
  static Record record(folder);
  // Kernels that are still loaded at exit refer to these.
  static auto* const nvidia = new RecordingGpu("sm_90", record);
  static auto* const amd = new RecordingGpu("gfx942", record);
  for (RecordingGpu* gpu : {nvidia, amd, static_cast<RecordingGpu*>(nullptr)}) {
    Replayer replayer(record, gpu);
    replayer.replay_workloads();
    for (int seed = 0; seed < cases; ++seed) {
      replayer.replay_case(seed);
    }
  }
}

}  // namespace
}  // namespace test::replay

int main(int count, char** arguments) try {
  if (count != 3) {
    std::fputs("usage: weft_replay FOLDER CASES\n", stderr);
    return 2;
  }
  // New memory is filled with this byte's complement, so the gaps in arguments are zeros.
  mallopt(M_PERTURB, 0xff);  // NOLINT(concurrency-mt-unsafe): there is one thread so far.
  test::replay::replay_all(arguments[1], std::stoi(arguments[2]));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "weft_replay: %s\n", error.what());
  return 2;
}
