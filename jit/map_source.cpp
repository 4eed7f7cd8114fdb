#include "jit/map_source.hpp"

#include <array>
#include <vector>

#include "core/dtype_names.hpp"
#include "core/errors.hpp"
#include "jit/compiler.hpp"
#include "jit/diagnostics.hpp"
#include "jit/prelude_choice.hpp"

// The user's macros are in force in all the text after theirs, so its own names start with weft_.

namespace weft::detail {
namespace {

constexpr std::string_view entry_template = R"(struct weft_entry {{
  template <class weft_T, class... weft_A>
  static WEFT_INLINE auto call(weft_A&&... weft_a)
      -> decltype({entry}(static_cast<weft_A&&>(weft_a)...)) {{
    return {entry}(static_cast<weft_A&&>(weft_a)...);
  }}
  template <class weft_T>
  static WEFT_FN auto address() -> decltype(&{entry});
{declares}}};
)";

constexpr std::string_view declares_template = R"(  template <class weft_T, class... weft_A>
  static WEFT_FN auto declares(weft::detail::Indices<{position}>{parameters}, weft_A&... weft_a)
      -> decltype(void({entry}({earlier}{{}}, weft_a...)));
)";

constexpr std::string_view gpu_template = R"(using weft_kernel_type = weft::detail::{kernel},
    weft::detail::List<
        {policies}>>;

extern "C" WEFT_KERNEL({threads})
{symbol}(const WEFT_GRID_CONSTANT weft_kernel_type::Arguments weft_arguments) {{
  weft_kernel_type::run(weft_arguments, weft_body{{}});
}}
)";

constexpr std::string_view cpu_template =
    R"(using weft_loop_type = weft::detail::MapLoop<weft_body>;

__attribute__((flatten)) static void weft_loop(const void*, void* const* weft_blocks, long long weft_count) {{
  weft_loop_type::run(weft_body{{}}, weft_blocks, weft_count);
}}

extern "C" __attribute__((visibility("default")))
const weft::detail::HostKernel {symbol} = {{weft_loop, weft_loop_type::dtypes}};
)";

/// See weft/device/jit/map_entry.hpp for what these members are asked.
std::string entry_adapter(const UserSource& user, int operands) {
  const std::string entry = text_of("::{}{}", user.entry, user.entry_is_template ? "<weft_T>" : "");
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
  return text_of(entry_template, fmt::arg("entry", entry), fmt::arg("declares", declares));
}

std::string body_alias(const MapVariant& variant) {
  std::string text = text_of("using weft_body = weft::detail::EntryBody<weft_entry, {}, {}",
                             cpp_name_of(variant.compute_type), variant.outputs);
  for (int i = variant.outputs; i < variant.operands.size(); ++i) {
    const MapVariant::Operand& operand = variant.operands[i];
    text +=
        text_of(", {}", cpp_name_of(operand.is_argument ? operand.dtype : variant.compute_type));
  }
  return text + ">;\n";
}

std::string requirement(std::string_view condition, std::string_view reason) {
  return text_of("static_assert({},\n              \"{}{}{}\");\n", condition, refusal_start,
                 reason, refusal_end);
}

/// Only the compiler knows the entry's types, so it makes these checks on the operands.
std::string operand_requirements(const MapVariant& variant) {
  const int inputs = variant.operands.size() - variant.outputs;
  std::string text = requirement(
      "weft_body::fits",
      text_of("the entry does not take {} and give {} with T = {}", counted(inputs, "input"),
              counted(variant.outputs, "output"), variant.compute_type));
  for (int i = 0; i < variant.operands.size(); ++i) {
    const DType dtype = variant.operands[i].dtype;
    const bool is_complex = kind_of(dtype) == Kind::complex;
    if (i < variant.outputs && !is_complex) {
      text += requirement(
          text_of("!weft::detail::complex_at<{}, weft_body::Results>", i),
          text_of("output {} is {}, but the entry gives it a complex value; take real() or abs()",
                  i, dtype));
    } else if (i >= variant.outputs && is_complex) {
      text += requirement(
          text_of("weft::detail::complex_at<{}, weft_body::Parameters>", i - variant.outputs),
          text_of("input {} is {}, but its parameter has a real type", i - variant.outputs, dtype));
    }
  }
  return text;
}

std::string policy_of(const MapVariant::Operand& operand, bool tiled) {
  constexpr std::array access_names = {"vector", "strided", "broadcast", "scalar", "index"};
  if (tiled && operand.access != Access::scalar) {
    return text_of(
        "weft::detail::RuntimeOperand<weft::detail::set_of(weft::DType::{}), false, "
        "weft::detail::staged_accesses>",
        operand.dtype);
  }
  return text_of("weft::detail::FixedOperand<weft::DType::{}, weft::detail::Access::{}, {}, {}>",
                 operand.dtype, access_names.at(static_cast<int>(operand.access)),
                 operand.access_bytes, operand.non_temporal);
}

std::string gpu_kernel(const MapVariant& variant) {
  std::vector<std::string> policies;
  for (const MapVariant::Operand& operand : variant.operands) {
    policies.push_back(policy_of(operand, variant.tiled));
  }
  const std::string kernel =
      variant.tiled
          ? "TileKernel<weft_body"
          : text_of("MapKernel<\n    weft_body, weft::detail::MapShape<{}, {}, {}, true, {}, {}>",
                    variant.vector, variant.unroll, variant.rank,
                    cpp_name_of(variant.wide_offsets ? DType::u64 : DType::u32), variant.peels);
  return text_of(gpu_template, fmt::arg("kernel", kernel),
                 fmt::arg("policies", joined(policies, ",\n        ")),
                 fmt::arg("threads", variant.block_threads), fmt::arg("symbol", kernel_symbol));
}

}  // namespace

std::string map_source(const UserSource& user, const MapVariant& variant, const Target& target) {
  const bool on_cpu = target.vendor == Vendor::cpu;
  return text_of(
      "#define WEFT_WAVE_SIZE {}\n{}"
      "#include \"weft/device/jit/map_entry.hpp\"\n"
      "#include \"weft/device/{}.hpp\"\n"
      "#include \"weft/device/jit/prelude_math.hpp\"\n"
      "WEFT_BEGIN_USER_CODE\n{}\n\n"
      "#line 1 \"generated\"\nWEFT_END_USER_CODE\n{}\n{}{}\n{}",
      target.wave_size, choose_prelude(user.text),
      on_cpu ? "map_loop" : (variant.tiled ? "tile_kernel" : "map_kernel"), user.numbered_text(),
      entry_adapter(user, variant.operands.size()), body_alias(variant),
      operand_requirements(variant),
      on_cpu ? text_of(cpu_template, fmt::arg("symbol", kernel_symbol)) : gpu_kernel(variant));
}

}  // namespace weft::detail
