// The pieces of generated source that every family has. The user's macros are in force in all the
// text after theirs, so its own names start with weft_.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "jit/cache/kernel_cache.hpp"
#include "kernels/common/row_access.hpp"
#include "weft/device/operands/whole.hpp"

namespace weft::detail {

/// What a kernel knows of an operand when it is compiled.
struct OperandVariant {
  static OperandVariant of(const ProblemOperand& operand, OperandPlan plan = {}) {
    return {operand.element_dtype(), operand.use, plan, operand.is_packed};
  }

  /// Returns the dtype that the kernel loads. A whole tensor reaches it as a scalar.
  DType carried_dtype() const { return use == Use::whole ? dtype_of<WholeCarrier> : dtype; }

  /// For a whole tensor this is the type of its elements.
  DType dtype;
  Use use;
  OperandPlan plan;
  bool is_packed = false;

  friend bool operator==(const OperandVariant&, const OperandVariant&) = default;
};

using OperandVariants = InlineVector<OperandVariant, max_operands + 1>;

/// Stands for `T` in a fusion's stage, where every parameter names its own type.
inline constexpr DType unused_t = DType::f32;

/// Adds to generated `text` all that is needed to compile it, and to report errors in `user`. The
/// kernel is named for its `family` and for that source.
KernelSource kernel_source(std::string_view family, std::shared_ptr<const UserSource> user,
                           const std::string& text, const Target& target, bool fast_math);

/// Returns the includes of the prelude and of two more device headers, `own_code`, and then the
/// user's text.
std::string enclose_user_text(const UserSource& user, const Target& target,
                              std::string_view entry_header, std::string_view kernel_header,
                              std::string_view own_code = "");

/// Returns what each input is passed as, where the function does not name a type of its own.
std::vector<std::string> input_types(const OperandVariants& operands, DType compute_type);

/// Returns a static_assert whose failure becomes an ArgumentError.
std::string requirement(std::string_view condition, std::string_view reason);

/// Asserts that no complex value of `weft_body` goes to a real type. Messages call it `noun`.
std::string complex_requirements(const OperandVariants& operands, std::string_view noun);

/// Names `body` as `weft_body`. A store to a dtype that is also the `promoted` type is no
/// conversion.
std::string body_definition(std::string_view body, const OperandVariants& operands, DType promoted);

std::string fixed_policy(const OperandVariant& operand);
std::string policy_list(const std::vector<std::string>& policies);
/// Returns the last template argument of a batch's kernel, or nothing for 0.
std::string list_bytes_argument(int bytes);

}  // namespace weft::detail
