// Runs one of the examples that check their results, and prints its speed.
#include <algorithm>
#include <cstdio>
#include <exception>
#include <iterator>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "engine/engine.hpp"
#include "kernels/kernels.hpp"

namespace {

constexpr const char* usage = R"(usage: weft_kernel NAME
  cross_entropy  layer_norm_backward  residual_rms_norm  rotary  heat_solver  image_pipeline
  adamw_list  embedding_gather  kv_cache_write  masked_swiglu
)";

void run_named(std::string_view name) {
  std::vector<Example> all = {
      {"cross_entropy", cross_entropy},         {"heat_solver", heat_solver},
      {"image_pipeline", image_pipeline},       {"layer_norm_backward", layer_norm_backward},
      {"residual_rms_norm", residual_rms_norm}, {"rotary", rotary}};
  std::ranges::copy(engine_examples, std::back_inserter(all));
  const auto named = std::ranges::find(all, name, &Example::name);
  if (named == all.end()) {
    throw std::invalid_argument(usage);
  }
  Harness harness(weft::Stream(weft::Device::best()), false);
  named->run(harness);
  for (const Harness::Result& result : harness.results()) {
    std::printf("%s on %s: correct, %d kernel%s, %.1f us a call, %.2f of copy speed\n",
                result.name.c_str(), harness.device().name().c_str(),
                static_cast<int>(result.kernels), result.kernels == 1 ? "" : "s",
                result.timing.work, result.timing.share());
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view argument = argc == 2 ? argv[1] : "";
  if (argument == "--help") {
    std::fputs(usage, stdout);
  } else {
    run_named(argument);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
