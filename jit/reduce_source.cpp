#include "jit/reduce_source.hpp"

#include <charconv>

#include "core/dtype_names.hpp"
#include "core/errors.hpp"

namespace weft::detail {
namespace {

// The facts reach the host in the name of an empty kernel, which every format of machine code and
// PTX spells out alike, with no device needed to read it.
constexpr std::string_view facts_name = "weft_reducer_factsILi";

constexpr std::string_view gpu_reduce_template =
    R"(using weft_kernel_type = weft::detail::{list}ReduceKernel<
    weft_body, weft::detail::ReduceShape<{across}, {vector}, {unroll}, {rank}, {outer}>,
    {policies}{bytes}>;

extern "C" WEFT_UNSPILLED_KERNEL(weft::detail::reduce_block_threads)
{symbol}(const WEFT_GRID_CONSTANT weft_kernel_type::Arguments weft_arguments) {{
  weft_kernel_type::run_either_pass(weft_arguments, weft_body(nullptr));
}}

template <int>
WEFT_KERNEL(1) weft_reducer_facts() {{}}
template WEFT_KERNEL(1) weft_reducer_facts<2 * sizeof(weft_body::Total) + weft_body::needs_elements>();
)";

constexpr std::string_view cpu_reduce_template =
    R"(using weft_loops = weft::detail::ReduceLoops<weft_body>;

__attribute__((flatten)) static void weft_fold(const void*, void* weft_totals, long long weft_lanes,
                                               void* const* weft_blocks, long long weft_count) {{
  weft_loops::Fold::run(nullptr, weft_totals, weft_lanes, weft_blocks, weft_count);
}}

extern "C" __attribute__((visibility("default")))
const weft::detail::HostReducer {symbol} = weft_loops::with(weft_fold, weft_loops::Merge::run);
)";

/// Only the compiler knows the reducer's types, so it makes these checks on the operands.
std::string reducer_requirements(const ReduceVariant& variant, int inputs) {
  std::string text =
      requirement(text_of("weft_body::inputs == {}", inputs),
                  text_of("the reducer's map does not take {}", counted(inputs, "input"))) +
      requirement(
          text_of("weft_body::Results::size == {}", variant.outputs),
          text_of("the reducer's finish does not give {}", counted(variant.outputs, "output")));
  if (!variant.has_index) {
    text += requirement("!weft_body::indexed", "a map that takes the index must name weft::Index");
  }
  for (int i = 0; i < inputs; ++i) {
    if (variant.operands[variant.outputs + i].use == Use::input) {
      text += requirement(
          text_of("weft_body::finish_scalars < {}", inputs - i),
          text_of("input {} is a tensor, but finish takes it too, so it must be a scalar", i));
    }
  }
  return text + complex_requirements(variant.operands, "reducer");
}

}  // namespace

ReduceVariant::ReduceVariant(const ReduceProblem& problem, const ReduceWalk& walk, DType type,
                             bool fast)
    : compute_type(type),
      fast_math(fast),
      outputs(problem.outputs),
      has_index(problem.operands[problem.operands.size() - 1].position < 0),
      kernel(walk.kernel) {
  for (int i = 0; i < problem.operands.size(); ++i) {
    operands.push_back(OperandVariant{problem.operands[i].dtype, problem.operands[i].use,
                                      walk.operands.empty() ? OperandPlan{} : walk.operands[i]});
  }
}

std::string reduce_source(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  std::vector<std::string_view> inputs = input_types(variant.operands, variant.compute_type);
  if (variant.has_index) {
    inputs.pop_back();
  }
  std::vector<std::string> policies;
  for (const OperandVariant& operand : variant.operands) {
    policies.push_back(fixed_policy(operand));
  }
  const ReduceKernelShape& kernel = variant.kernel;
  const bool is_list = kernel.list_bytes != 0;
  const char* const gpu_header = is_list ? "lists/reduce_kernel" : "reduce/kernel";
  return enclose_user_text(user, target, "jit/reduce_entry", on_cpu ? "reduce/loops" : gpu_header) +
         text_of(
             "using weft_body = weft::detail::ReducerBody<\n"
             "    decltype(weft::detail::reducer_named<::{}, {}>()), weft::detail::List<{}>>;\n",
             type, cpp_name_of(variant.compute_type), joined(inputs, ", ")) +
         reducer_requirements(variant, static_cast<int>(inputs.size())) + "\n" +
         (on_cpu ? text_of(cpu_reduce_template, fmt::arg("symbol", kernel_symbol))
                 : text_of(gpu_reduce_template, fmt::arg("across", kernel.across),
                           fmt::arg("vector", kernel.vector), fmt::arg("unroll", kernel.unroll),
                           fmt::arg("rank", kernel.rank), fmt::arg("outer", kernel.has_outer_axes),
                           fmt::arg("policies", policy_list(policies)),
                           fmt::arg("list", is_list ? "List" : ""),
                           fmt::arg("bytes", list_bytes_argument(kernel.list_bytes)),
                           fmt::arg("symbol", kernel_symbol)));
}

ReducerFacts read_reducer_facts(const Binary& binary) {
  const std::string_view code(reinterpret_cast<const char*>(binary.data()), binary.size());
  int facts = 0;
  if (const std::size_t found = code.find(facts_name); found != std::string_view::npos) {
    std::from_chars(code.data() + found + facts_name.size(), code.data() + code.size(), facts);
  }
  if (facts < 2) {
    throw BackendError("the compiled reducer does not tell the size of its accumulator");
  }
  return {facts / 2, facts % 2 != 0};
}

}  // namespace weft::detail
