#include "kernels/common/generated_text.hpp"

#include <algorithm>
#include <array>

#include "backends/runtime.hpp"
#include "core/dtype_names.hpp"
#include "core/support/environment.hpp"
#include "core/support/text.hpp"
#include "jit/diagnostics.hpp"
#include "jit/user_source.hpp"

namespace weft::detail {

KernelSource kernel_source(std::string_view family, std::shared_ptr<const UserSource> user,
                           const std::string& text, const Target& target, bool fast_math) {
  constexpr std::size_t longest_title = 100;
  std::string symbol = text_of("weft_{}_{}", family, user->title.substr(0, longest_title));
  std::ranges::replace_if(
      symbol,
      [](char c) { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9'); },
      '_');
  const bool is_for_debugging = environment().debug;
  std::string source =
      text_of("{0}{1}#ifndef {2}\n#define {2} {3}\n#endif\n{4}",
              fast_math ? "#define WEFT_FAST_MATH\n" : "",
              is_for_debugging ? "#define WEFT_CHECKS_ASSERTS\n" : "", kernel_symbol, symbol, text);
  return {std::move(user),
          {std::move(source), target, fast_math, false, is_for_debugging},
          &compiler_for(target),
          std::move(symbol)};
}

std::string enclose_user_text(const UserSource& user, const Target& target,
                              std::string_view entry_header, std::string_view kernel_header,
                              std::string_view own_code) {
  return text_of(
      "#define WEFT_WAVE_SIZE {}\n#define WEFT_KEEPS_NAN_SIGNS {:d}\n"
      "#include \"weft/device/{}.hpp\"\n"
      "#include \"weft/device/{}.hpp\"\n"
      "{}#include \"weft/device/prelude/prelude_math.hpp\"\n"
      "{}WEFT_BEGIN_USER_CODE\n{}\n\n"
      "#line 1 \"{}\"\nWEFT_END_USER_CODE\n",
      target.wave_size, user.minds_nan_signs, entry_header, kernel_header, own_code,
      vector_types_for(user.text), user.numbered_text(), generated_file_name);
}

std::vector<std::string> input_types(const OperandVariants& operands, DType compute_type) {
  std::vector<std::string> types;
  for (const OperandVariant& operand : operands) {
    if (operand.use == Use::whole) {
      types.push_back(text_of("weft::Whole<{}>", cpp_name_of(compute_dtype(operand.dtype))));
    } else if (operand.use != Use::output) {
      types.emplace_back(cpp_name_of(operand.use == Use::argument || operand.use == Use::index
                                         ? operand.dtype
                                         : compute_type));
    }
  }
  return types;
}

std::string requirement(std::string_view condition, std::string_view reason) {
  return text_of("static_assert({},\n              \"{}{}{}\");\n", condition, refusal_start,
                 reason, refusal_end);
}

std::string complex_requirements(const OperandVariants& operands, std::string_view noun) {
  std::string text;
  int outputs = 0;
  for (int i = 0; i < operands.size(); ++i) {
    const DType dtype = operands[i].dtype;
    const bool is_output = operands[i].use == Use::output;
    const bool is_complex = kind_of(dtype) == Kind::complex;
    outputs += is_output ? 1 : 0;
    if (is_output && !is_complex) {
      text += requirement(
          text_of("!weft::detail::complex_at<{}, weft_body::Results>", i),
          text_of("output {} is {}, but the {} gives it a complex value; take real() or abs()", i,
                  dtype, noun));
    } else if (!is_output && is_complex) {
      text += requirement(
          text_of("weft::detail::complex_at<{}, weft_body::Parameters>", i - outputs),
          text_of("input {} is {}, but its parameter has a real type", i - outputs, dtype));
    }
  }
  return text;
}

std::string body_definition(std::string_view body, const OperandVariants& operands,
                            DType promoted) {
  u32 kept = 0;
  for (int i = 0; i < operands.size() && promoted == DType::e5m2; ++i) {
    kept |= operands[i].use == Use::output && operands[i].dtype == promoted ? 1U << i : 0;
  }
  return kept == 0
             ? text_of("using weft_body = {};\n", body)
             : text_of("using weft_body = weft::detail::KeepingInfinities<{}, {}>;\n", body, kept);
}

std::string fixed_policy(const OperandVariant& operand) {
  constexpr std::array access_names = {"vector", "strided", "broadcast", "scalar", "index"};
  return text_of("weft::detail::FixedOperand<weft::DType::{}, weft::detail::Access::{}, {}, {}{}>",
                 operand.carried_dtype(), access_names.at(static_cast<int>(operand.plan.access)),
                 operand.plan.access_bytes, operand.plan.non_temporal,
                 operand.is_packed ? ", true" : "");
}

std::string policy_list(const std::vector<std::string>& policies) {
  return text_of("weft::detail::List<\n        {}>", joined(policies, ",\n        "));
}

std::string list_bytes_argument(int bytes) {
  return bytes == 0 ? "" : text_of(", {}", bytes);
}

}  // namespace weft::detail
