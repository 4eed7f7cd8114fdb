#include "kernels/lines/source.hpp"

namespace weft::detail {
namespace {

struct LineKernelText {
  std::string_view header;
  std::string_view type;
  std::string_view more_arguments;
};

LineKernelText text_for(const LineVariant& variant) {
  const std::array<LineKernelText, 6> texts = {
      {{"lines/scan", "Scan", ""},
       {"lines/segments", "Segment", variant.is_wave_across ? ", false, true" : ""},
       {"lines/segments", "Segment", variant.is_wave_across ? ", true, true" : ", true"},
       {"lines/tally", "Tally", ""},
       {"lines/top", "Top", ""},
       {"lines/sort", "Sort", variant.is_wide ? ", unsigned long long" : ", unsigned"}}};
  return texts.at(static_cast<int>(variant.kernel));
}

constexpr std::string_view gpu_line_template =
    R"(using weft_kernel_type = weft::detail::{type}Kernel<
    weft_body, weft::detail::LineShape<{across}, {vector}, {rank}, {input_bytes}, {selectors}, {threads}{known}>,
    {policies}{more}>;

extern "C" WEFT_RESIDENT_KERNEL({threads}, weft::detail::resident_blocks_of<weft_kernel_type>)
{symbol}(const WEFT_GRID_CONSTANT weft_kernel_type::Arguments weft_arguments) {{
  weft_kernel_type::run(weft_arguments, weft_body(nullptr));
}}
)";

constexpr std::string_view cpu_line_template = R"(extern "C" __attribute__((visibility("default")))
const weft::detail::HostLines {} = weft::detail::LineLoops<weft_body>::all;
)";

}  // namespace

LineVariant::LineVariant(const LineProvider::Planned& work)
    : kernel(work.problem().kernel),
      promoted(work.promoted()),
      fast_math(work.options().fast_math),
      vector(work.kernel_plan().vector),
      threads(work.kernel_plan().threads),
      input_bytes(input_bytes_of(work.problem())),
      outputs(work.problem().outputs) {
  const LineProblem& problem = work.problem();
  const LineWalk& walk = work.kernel_plan();
  for (int i = 0; i < problem.values(); ++i) {
    operands.push_back(OperandVariant{problem.operands[i].dtype, problem.operands[i].use,
                                      work.on_cpu() ? OperandPlan{} : walk.operands[i]});
  }
  if (work.on_cpu()) {
    return;
  }
  is_across = walk.lanes() > 1;
  is_wide = walk.is_wide;
  is_wave_across = walk.is_wave_across;
  for (int i = 0; i < problem.operands.size() && problem.selectors != 0; ++i) {
    selection.push_back(problem.operands[i].selection);
  }
}

KernelSource SourceLines::source_of(const LineVariant& variant, const Target& target) const {
  if (target.vendor == Vendor::cpu) {
    return kernel_source(
        "lines", user_,
        body_source(variant, target, "lines/loops") + text_of(cpu_line_template, kernel_symbol),
        target, variant.fast_math);
  }
  std::vector<std::string> policies;
  std::ranges::transform(variant.operands, std::back_inserter(policies), fixed_policy);
  const int selectors = std::max(variant.selection.size() - variant.operands.size(), 0);
  const LineKernelText text = text_for(variant);
  return kernel_source(
      "lines", user_,
      body_source(variant, target, text.header) +
          text_of(gpu_line_template, fmt::arg("type", text.type),
                  fmt::arg("across", variant.is_across), fmt::arg("vector", variant.vector),
                  fmt::arg("rank", reduce_rank_capacity(variant.operands.size() + selectors, 0)),
                  fmt::arg("input_bytes", variant.input_bytes), fmt::arg("selectors", selectors),
                  fmt::arg("threads", variant.threads),
                  fmt::arg("known", selectors == 0 ? "" : ", " + joined(variant.selection, ", ")),
                  fmt::arg("policies", policy_list(policies)),
                  fmt::arg("more", text.more_arguments), fmt::arg("symbol", kernel_symbol)),
      target, variant.fast_math);
}

Code SourceLines::load(const Planned& work, const Request& request) const {
  const LineVariant variant(work);
  if (request.device == nullptr) {
    const bool compiles = request.purpose == Purpose::measure && !work.on_cpu();
    return {.reducer =
                compiles
                    ? read_facts(CachedKernel::compile(source_of(variant, request.target)).binary)
                          .reducer
                    : ReducerFacts{likely_total_bytes(work), false}};
  }
  const CompiledKernel& kernel = loaded_.find_or_load(name(), request, variant, [&] {
    const Device& device = *request.device;
    CompiledKernel made(source_of(variant, request.target), device, true);
    if (variant.kernel == LineKernel::top) {
      Runtime::of(device).allow_largest_blocks(device.index(), made.handle.get(), variant.threads);
    }
    return made;
  });
  return {.kernel = {kernel.handle.get()},
          .reducer = kernel.facts.reducer,
          .declared = kernel.declared()};
}

std::string OwnLines::body_source(const LineVariant& /*variant*/, const Target& target,
                                  std::string_view kernel_header) const {
  return text_of("{}using weft_body = {};\n{}",
                 enclose_user_text(user(), target, "lines/ranked", kernel_header), user().entry,
                 facts_record(target, true, 0, 0));
}

}  // namespace weft::detail
