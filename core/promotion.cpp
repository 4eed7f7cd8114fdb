#include "core/promotion.hpp"

#include <algorithm>
#include <cmath>

#include "core/conversions.hpp"
#include "core/dtype_names.hpp"
#include "core/support/errors.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft::detail {
namespace {

u64 highest_value(DType integer) {
  return ~u64{0} >> (64 - bits_of(integer) + (is_signed(integer) ? 1 : 0));
}

/// `noun` is what the message calls `type`.
void check_scalar_fits(std::string_view call, const ProblemOperand& scalar, DType type,
                       std::string_view noun) {
  if (kind_of(type) != Kind::integer) {
    return;
  }
  if (const auto digits = misfit(value_of_scalar(scalar.dtype, scalar.payload), type)) {
    refuse(call, "{} is the scalar {}, which does not fit {} {}", scalar.label(), *digits, noun,
           type);
  }
}

/// Works out float_for_integers from each of a call's tensors in turn.
class FloatChoice {
 public:
  void add(DType dtype, bool is_output) {
    has_float_input_ = has_float_input_ || (!is_output && kind_of(dtype) >= Kind::floating);
    (is_output ? has_wide_output_ : has_wide_input_) |= component_of(dtype) == DType::f64;
  }
  DType result() const {
    return (has_float_input_ ? has_wide_input_ : has_wide_output_) ? DType::f64 : DType::f32;
  }

 private:
  bool has_float_input_ = false;
  bool has_wide_input_ = false;
  bool has_wide_output_ = false;
};

/// Integer tensors are ignored beside a float tensor, so the order of the inputs never matters.
std::optional<DType> promote_tensors(std::string_view call, const Problem& problem) {
  const auto is_tensor = [](const ProblemOperand& operand) {
    return operand.use == Use::input || operand.use == Use::whole;
  };
  const bool has_floats = std::ranges::any_of(problem.operands, [&](const ProblemOperand& operand) {
    return is_tensor(operand) && kind_of(operand.element_dtype()) >= Kind::floating;
  });
  std::optional<DType> promoted;
  for (const ProblemOperand& operand : problem.operands) {
    const DType dtype = operand.element_dtype();
    if (!is_tensor(operand) || (has_floats && kind_of(dtype) < Kind::floating)) {
      continue;
    }
    if (promoted && !can_promote(*promoted, dtype)) {
      refuse(call,
             "{} is {}, and no integer type holds both that and the {} before it; set compute_type",
             operand.label(), dtype, *promoted);
    }
    promoted = promoted ? promote(*promoted, dtype) : dtype;
  }
  return promoted;
}

}  // namespace

DType float_for_integers(const Problem& problem) {
  FloatChoice choice;
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.is_tensor()) {
      choice.add(operand.dtype, operand.use == Use::output);
    }
  }
  return choice.result();
}

DType float_for_integers(std::span<const Operand> outputs, std::span<const Operand> inputs) {
  FloatChoice choice;
  const auto add = [&](std::span<const Operand> operands, bool are_outputs) {
    for (const Operand& operand : operands) {
      if (role_of(operand) == Role::tensor || role_of(operand) == Role::list) {
        choice.add(operand.view().dtype(), are_outputs);
      }
    }
  };
  add(outputs, true);
  add(inputs, false);
  return choice.result();
}

DType raise_to_kind(DType type, Kind kind, DType usual_float) {
  if (kind <= kind_of(type)) {
    return type;
  }
  if (kind == Kind::complex) {
    return complex_of(kind_of(type) == Kind::floating ? type : usual_float);
  }
  return kind == Kind::floating ? usual_float : DType::i64;
}

long double value_of_scalar(DType dtype, const Payload& payload) {
  if (dtype == DType::i64 || dtype == DType::u64) {
    return is_signed(dtype) ? static_cast<long double>(static_cast<i64>(payload[0])) : payload[0];
  }
  double value = 0;
  convert_elements(conversion_loop(component_of(dtype), DType::f64), payload.data(), &value, 1);
  return value;
}

std::optional<std::string> misfit(long double value, DType type) {
  if (kind_of(type) != Kind::integer) {
    return std::nullopt;
  }
  const auto highest = static_cast<long double>(highest_value(type));
  const bool is_whole = value == std::trunc(value);
  if (is_whole && value <= highest && value >= (is_signed(type) ? -highest - 1 : 0)) {
    return std::nullopt;
  }
  return is_whole && std::abs(value) < 1e20 ? text_of("{:.0f}", value)
                                            : text_of("{}", static_cast<double>(value));
}

DType promoted_type(std::string_view call, const Problem& problem) {
  DType type = promote_tensors(call, problem)
                   .value_or(problem.operands.empty() ? DType::f32 : problem.operands[0].dtype);
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.use == Use::scalar && kind_of(operand.dtype) > kind_of(type)) {
      type = raise_to_kind(type, kind_of(operand.dtype), float_for_integers(problem));
    }
  }
  return type;
}

DType choose_promoted_type(std::string_view call, const Problem& problem,
                           std::optional<DType> requested) {
  if (requested) {
    check_dtype(call, *requested);
  }
  const DType type = requested ? *requested : promoted_type(call, problem);
  for (const ProblemOperand& operand : problem.operands) {
    if (operand.use == Use::scalar && kind_of(operand.dtype) == Kind::integer) {
      check_scalar_fits(call, operand, compute_dtype(type), "the compute type");
    }
  }
  return type;
}

void check_scalar_parameters(std::string_view call, Problem& problem,
                             std::span<const DType> declared) {
  for (int i = problem.outputs; i < std::ssize(declared); ++i) {
    ProblemOperand& operand = problem.operands[i];
    if (operand.use == Use::scalar || operand.use == Use::argument) {
      operand.has_integer_parameter = kind_of(declared[i]) == Kind::integer;
      check_scalar_fits(call, operand, declared[i], "its parameter's type");
    }
  }
}

void bind_declared_types(std::string_view call, Problem& problem, const DType* declared) {
  for (int i = 0; i < problem.values(); ++i) {
    ProblemOperand& operand = problem.operands[i];
    const DType type = declared[i];
    if (operand.use == Use::output) {
      if (!can_convert(type, operand.dtype)) {
        refuse(call, "{} is {}, but the function gives it a complex value; take real() or abs()",
               operand.label(), operand.dtype);
      }
    } else if (!can_convert(operand.dtype, type)) {
      refuse(call, "{} is {}, but its parameter is the real type {}", operand.label(),
             operand.dtype, type);
    } else if (operand.use == Use::index) {
      if (kind_of(type) == Kind::integer && problem.count > 0 &&
          static_cast<u64>(problem.count - 1) > highest_value(type)) {
        refuse(call, "the last index, {}, does not fit its {} parameter", problem.count - 1, type);
      }
    } else if (!operand.is_tensor() && operand.dtype != type) {
      check_scalar_fits(call, operand, type, "the compute type");
      alignas(16) unsigned char given[sizeof(Payload)];
      alignas(16) unsigned char converted[sizeof(Payload)] = {};
      std::memcpy(given, operand.payload.data(), sizeof(given));
      convert_elements(conversion_loop(operand.dtype, type), given, converted, 1);
      std::memcpy(operand.payload.data(), converted, sizeof(converted));
      operand.dtype = type;
    }
  }
}

}  // namespace weft::detail
