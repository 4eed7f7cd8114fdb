#include "kernels/map/source.hpp"

#include <optional>
#include <vector>

#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "jit/kernel_facts.hpp"
#include "kernels/map/flat/flat_kernel.hpp"

namespace weft::detail {
namespace {

constexpr std::string_view entry_template = R"(struct {name} {{
  template <class weft_T, class... weft_A>
  static WEFT_INLINE auto call(weft_A&&... weft_a)
      -> decltype({entry}(static_cast<weft_A&&>(weft_a)...)) {{
    return {entry}(static_cast<weft_A&&>(weft_a)...);
  }}
  template <class weft_T>
  static WEFT_FN auto address() -> decltype(&{entry});
{declares}}};
)";

// The empty pack keeps NVRTC from counting a plain function's arguments before they are known.
constexpr std::string_view declares_template =
    R"(  template <class weft_T, class... weft_None, class... weft_A>
  static WEFT_FN auto declares(weft::detail::Indices<{position}>, weft::detail::List<weft_None...>{parameters}, weft_A&... weft_a)
      -> decltype(void({entry}(weft_None()..., {earlier}{{}}, weft_a...)));
)";

constexpr std::string_view gpu_template = R"(using weft_kernel_type = weft::detail::{kernel};

extern "C" WEFT_KERNEL({threads})
{symbol}(const WEFT_GRID_CONSTANT weft_kernel_type::Arguments weft_arguments) {{
  weft_kernel_type::run({arguments}, weft_body{{}});
}}
)";

constexpr std::string_view cpu_template =
    R"(using weft_loop_type = weft::detail::MapLoop<weft_body>;

__attribute__((flatten)) static void weft_loop(const void*, void* const* weft_blocks, long long weft_count) {{
  weft_loop_type::run(weft_body{{}}, weft_blocks, weft_count);
}}

extern "C" __attribute__((visibility("default")))
const weft::detail::HostKernel {symbol} = {{weft_loop, weft::detail::DenseBlocks<weft_body>::dtypes}};
)";

/// Returns the list of the entry's parameters, if it plainly returns its outputs and the list is
/// known. Having the compiler work those out takes a tenth of a small kernel's compile.
std::optional<std::string> known_parameters(const UserSource& user, const MapVariant& variant) {
  if (user.is_own) {
    return text_of("decltype(weft::detail::parameters_of(&{}))", user.entry);
  }
  const std::vector<std::string> types = input_types(variant.operands, variant.compute_type());
  if (user.only_reads_t &&
      std::ranges::count(types, cpp_name_of(variant.compute_type())) == std::ssize(types)) {
    return text_of("weft::detail::List<{}>", joined(types, ", "));
  }
  return std::nullopt;
}

/// Returns `weft_entry` and `weft_body`, which adapt the entry to what a kernel calls.
std::string adapted_entry(const UserSource& user, const MapVariant& variant) {
  const std::optional<std::string> parameters = known_parameters(user, variant);
  std::string text =
      text_of("weft::detail::{}Body<weft_entry, {}, {}", parameters ? "Returning" : "Entry",
              cpp_name_of(variant.compute_type()), variant.outputs);
  for (const std::string& type : parameters
                                     ? std::vector{*parameters}
                                     : input_types(variant.operands, variant.compute_type())) {
    text += text_of(", {}", type);
  }
  text += ">";
  if (std::ranges::count(variant.operands, Use::whole, &OperandVariant::use) != 0) {
    std::vector<std::string_view> stored;
    for (int i = variant.outputs; i < variant.operands.size(); ++i) {
      stored.push_back(cpp_name_of(variant.operands[i].dtype));
    }
    text =
        text_of("weft::detail::WithWholes<{}, weft::detail::List<{}>>", text, joined(stored, ", "));
  }
  return text_of("{}\n{}",
                 entry_adapter("weft_entry", user, "", parameters ? 0 : variant.operands.size()),
                 body_definition(text, variant.operands, variant.promoted));
}

/// Only the compiler knows the entry's types, so it makes these checks on the operands.
std::string operand_requirements(const MapVariant& variant) {
  const int inputs = variant.operands.size() - variant.outputs;
  const std::string text = requirement(
      "weft_body::fits",
      text_of("the entry does not take {} and give {} with T = {}", counted(inputs, "input"),
              counted(variant.outputs, "output"), variant.compute_type()));
  return text + complex_requirements(variant.operands, "entry");
}

std::string policy_of(const OperandVariant& operand, bool tiled) {
  if (tiled && operand.plan.access != Access::scalar && operand.plan.access != Access::index) {
    return text_of(
        "weft::detail::RuntimeOperand<weft::detail::set_of(weft::DType::{}), false, "
        "weft::detail::staged_accesses>",
        operand.dtype);
  }
  return fixed_policy(operand);
}

const char* gpu_header(const MapVariant& variant) {
  if (variant.is_flat) {
    return variant.tiled ? "map/tile_copy" : "operands/offsets";
  }
  if (variant.tiled) {
    return "map/tile_kernel";
  }
  return variant.list_bytes == 0 ? "map/kernel" : "lists/map_kernel";
}

std::string kernel_type(const MapVariant& variant) {
  if (variant.is_flat) {
    return "FlatMap";
  }
  std::vector<std::string> policies;
  for (const OperandVariant& operand : variant.operands) {
    policies.push_back(policy_of(operand, variant.tiled));
  }
  if (variant.tiled) {
    return text_of("TileKernel<weft_body,\n    {}>", policy_list(policies));
  }
  return text_of(
      "{}MapKernel<\n    weft_body, weft::detail::MapShape<{}, {}, {}, true, {}, {}, {}>,\n    "
      "{}{}>",
      variant.list_bytes == 0 ? "" : "List", variant.vector, variant.unroll, variant.rank,
      cpp_name_of(variant.wide_offsets ? DType::u64 : DType::u32), variant.peels,
      variant.selectors(), policy_list(policies), list_bytes_argument(variant.list_bytes));
}

std::string flat_kernel(const MapVariant& variant) {
  if (!variant.is_flat) {
    return "";
  }
  return variant.tiled ? flat_map_in_tiles(variant) : flat_map_along_rows(variant);
}

std::string gpu_kernel(const MapVariant& variant) {
  // A list's arguments are too large to copy.
  const std::string arguments =
      variant.selection.empty() || variant.list_bytes != 0
          ? "weft_arguments"
          : text_of("weft::detail::with_known_selection<{}, {}>(weft_arguments)",
                    variant.operands.size(), joined(variant.selection, ", "));
  return text_of(gpu_template, fmt::arg("arguments", arguments),
                 fmt::arg("kernel", kernel_type(variant)),
                 fmt::arg("threads", variant.block_threads), fmt::arg("symbol", kernel_symbol));
}

std::string facts_of(const MapVariant& variant, const Target& target) {
  return facts_record(target, false, variant.outputs, variant.operands.size() - variant.outputs);
}

}  // namespace

std::string checked_body(const UserSource& user, const MapVariant& variant, const Target& target,
                         std::string_view kernel_header) {
  return text_of(
      "{}{}{}\n",
      enclose_user_text(user, target, "prelude/map_entry", kernel_header, flat_kernel(variant)),
      adapted_entry(user, variant), operand_requirements(variant));
}

std::string entry_adapter(std::string_view name, const UserSource& user, std::string_view scope,
                          int operands) {
  const std::string entry =
      text_of("{}::{}{}", scope, user.entry, user.entry_is_template ? "<weft_T>" : "");
  std::string declares;
  std::string parameters;
  std::string earlier;
  for (int position = 0; position < operands; ++position) {
    parameters += text_of(", auto& weft_{}", position);
    declares += text_of(declares_template, fmt::arg("position", position),
                        fmt::arg("parameters", parameters), fmt::arg("entry", entry),
                        fmt::arg("earlier", earlier));
    earlier += text_of("weft_{}, ", position);
  }
  return text_of(entry_template, fmt::arg("name", name), fmt::arg("entry", entry),
                 fmt::arg("declares", declares));
}

bool map_has_facts(const UserSource& user, const MapVariant& variant) {
  const bool takes_only_floats = user.takes_only_t && kind_of(variant.promoted) >= Kind::floating;
  return !user.is_own && !takes_only_floats && variant.has_scalars();
}

std::string map_source(const UserSource& user, const MapVariant& variant, const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  const char* const kernel_header = on_cpu ? "map/loop" : gpu_header(variant);
  return checked_body(user, variant, target, kernel_header) +
         (map_has_facts(user, variant) ? facts_of(variant, target) : "") +
         (on_cpu ? text_of(cpu_template, fmt::arg("symbol", kernel_symbol)) : gpu_kernel(variant));
}

std::string map_probe(const UserSource& user, const MapVariant& variant, const Target& target) {
  return checked_body(user, variant, target, "prelude/map_entry") + facts_of(variant, target);
}

}  // namespace weft::detail
