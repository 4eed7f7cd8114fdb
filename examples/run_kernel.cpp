// Runs one of the examples that check their results, and prints its speed.
#include <algorithm>
#include <iostream>
#include <stdexcept>

#include "benchmarks/arguments.hpp"
#include "core/support/text.hpp"
#include "examples/engine/engine.hpp"
#include "examples/kernels/kernels.hpp"

namespace {

constexpr const char* usage = R"(usage: weft_kernel NAME
  cross_entropy  layer_norm_backward  residual_rms_norm  rotary
  adamw_list  embedding_gather  kv_cache_write  masked_swiglu
)";

void run_named(std::span<char*> arguments) {
  std::vector<Example> all = {{"cross_entropy", cross_entropy},
                              {"layer_norm_backward", layer_norm_backward},
                              {"residual_rms_norm", residual_rms_norm},
                              {"rotary", rotary}};
  std::ranges::copy(engine_examples, std::back_inserter(all));
  const auto named =
      std::ranges::find(all, arguments.size() == 1 ? arguments[0] : "", &Example::name);
  if (named == all.end()) {
    throw std::invalid_argument(usage);
  }
  Harness harness(weft::Stream(weft::Device::best()), false);
  named->run(harness);
  for (const Harness::Result& result : harness.results()) {
    std::cout << weft::detail::text_of(
        "{} on {}: correct, {}, {:.1f} us a call, {:.2f} of copy speed\n", result.name,
        harness.device().name(), weft::detail::counted(result.kernels, "kernel"),
        result.timing.work, result.timing.share());
  }
}

}  // namespace

int main(int argc, char** argv) {
  return bench::run_program(argc, argv, usage, run_named);
}
