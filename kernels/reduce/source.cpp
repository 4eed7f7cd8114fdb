#include "kernels/reduce/source.hpp"

#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "jit/kernel_facts.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view gpu_reduce_template =
    R"(using weft_kernel_type = weft::detail::{list}ReduceKernel<
    weft_body, weft::detail::ReduceShape<{across}, {vector}, {unroll}, {rank}, {outer}>,
    {policies}{bytes}>;

extern "C" WEFT_UNSPILLED_KERNEL(weft::detail::reduce_block_threads)
{symbol}(const WEFT_GRID_CONSTANT weft_kernel_type::Arguments weft_arguments) {{
  weft_kernel_type::run_either_pass(weft_arguments, weft_body(nullptr));
}}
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
    text += requirement("!weft_body::takes_position",
                        "a map that takes the index must name weft::Index");
  }
  for (int i = 0; i < inputs && !variant.finish_takes_tensors; ++i) {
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
    : promoted(type),
      fast_math(fast),
      outputs(problem.outputs),
      has_index(problem.operands[problem.operands.size() - 1].position < 0),
      kernel(walk.kernel) {
  for (int i = 0; i < problem.operands.size(); ++i) {
    operands.push_back(OperandVariant{problem.operands[i].dtype, problem.operands[i].use,
                                      walk.operands.empty() ? OperandPlan{} : walk.operands[i]});
  }
}

std::string reducer_probe(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target,
                          std::string_view kernel_header) {
  std::vector<std::string> inputs = input_types(variant.operands, variant.compute_type());
  if (variant.has_index) {
    inputs.pop_back();
  }
  const std::string body = text_of(
      "weft::detail::ReducerBody<\n"
      "    decltype(weft::detail::reducer_named<::{}, {}>()), weft::detail::List<{}>>",
      type, cpp_name_of(variant.compute_type()), joined(inputs, ", "));
  const auto count = static_cast<int>(inputs.size());
  return enclose_user_text(user, target, "prelude/reduce_entry", kernel_header) +
         body_definition(body, variant.operands, variant.promoted) +
         reducer_requirements(variant, count) + facts_record(target, true, variant.outputs, count);
}

std::string reduce_source(const UserSource& user, std::string_view type,
                          const ReduceVariant& variant, const Target& target) {
  if (target.vendor == Vendor::cpu) {
    return reducer_probe(user, type, variant, target, "reduce/loops") +
           text_of(cpu_reduce_template, fmt::arg("symbol", kernel_symbol));
  }
  std::vector<std::string> policies;
  for (const OperandVariant& operand : variant.operands) {
    policies.push_back(fixed_policy(operand));
  }
  const ReduceKernelShape& kernel = variant.kernel;
  const bool is_list = kernel.list_bytes != 0;
  return reducer_probe(user, type, variant, target,
                       is_list ? "lists/reduce_kernel" : "reduce/kernel") +
         text_of(gpu_reduce_template, fmt::arg("across", kernel.across),
                 fmt::arg("vector", kernel.vector), fmt::arg("unroll", kernel.unroll),
                 fmt::arg("rank", kernel.rank), fmt::arg("outer", kernel.has_outer_axes),
                 fmt::arg("policies", policy_list(policies)),
                 fmt::arg("list", is_list ? "List" : ""),
                 fmt::arg("bytes", list_bytes_argument(kernel.list_bytes)),
                 fmt::arg("symbol", kernel_symbol));
}

}  // namespace weft::detail
