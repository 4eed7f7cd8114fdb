#include "fusion/graph/operations.hpp"

#include <map>

#include "core/support/fork.hpp"
#include "core/support/text.hpp"
#include "weft/device/math/complex_math.hpp"

namespace weft::detail::fusion {
namespace {

using Names = std::initializer_list<const char*>;

class OperationTable {
 public:
  OperationTable() {
    add_operators();
    add_functions({WEFT_FOR_UNARY_FUNCTIONS(WEFT_NAME_OF) "sigmoid", "silu", "gelu", "gelu_tanh"},
                  Typing::floating, "$0");
    add_functions({WEFT_FOR_ROUNDING_FUNCTIONS(WEFT_NAME_OF)}, Typing::rounding, "$0");
    add_functions({WEFT_FOR_PREDICATES(WEFT_NAME_OF)}, Typing::predicate, "$0");
    add_functions({WEFT_FOR_BINARY_FUNCTIONS(WEFT_NAME_OF)}, Typing::floating, "$0, $1");
    add_functions({WEFT_FOR_REDEFINED_FUNCTIONS(WEFT_NAME_OF) "maximum", "minimum", "floor_divide",
                   "trunc_divide"},
                  Typing::same, "$0, $1");
    add_functions({"fma", "lerp"}, Typing::floating, "$0, $1, $2");
    add_functions({"abs"}, Typing::part, "$0");
    add_parts();
    for (const char* name : {WEFT_FOR_COMPLEX_FUNCTIONS(WEFT_NAME_OF)}) {
      if (const auto found = all_.find(name); found != all_.end()) {
        found->second.highest = Kind::complex;
      }
    }
    add("where", Typing::selection, Kind::complex, "$0 ? $1 : $2");
    for (const char* name : {"==", "!=", "<", "<=", ">", ">=", "floor_divide", "trunc_divide",
                             "remainder", "fmod", "nextafter"}) {
      all_.at(name).jumps = true;
    }
    for (const char* name : {WEFT_FOR_UNARY_FUNCTIONS(WEFT_NAME_OF) "sigmoid", "silu", "gelu",
                             "gelu_tanh", "pow", "floor_divide", "remainder"}) {
      all_.at(name).is_long = all_.at(name).typing != Typing::rounding;
    }
    all_.emplace("%", all_.at("remainder"));
  }

  const Operation& at(std::string_view name) const { return all_.find(name)->second; }

 private:
  Operation& add(const std::string& name, Typing typing, Kind highest, std::string code) {
    return all_[name] = {typing, Kind::boolean, highest, std::move(code), "", ""};
  }

  void add_functions(Names names, Typing typing, std::string_view arguments) {
    for (const char* name : names) {
      add(name, typing, Kind::floating, text_of("weft::{}({})", name, arguments));
    }
  }

  void add_operators() {
    const auto infix = [&](const char* symbol, Typing typing, Kind highest) -> Operation& {
      return add(symbol, typing, highest, text_of("$0 {} $1", symbol));
    };
    // A sum or a product of bools is cast back to one, which makes them or and and.
    for (const char* symbol : {"+", "-", "*"}) {
      infix(symbol, Typing::same, Kind::complex).integer_code =
          text_of("weft::detail::wrapping($0) {} weft::detail::wrapping($1)", symbol);
    }
    add("unary -", Typing::same, Kind::complex, "-$0").integer_code =
        "weft::detail::wrapping_negate($0)";
    infix("/", Typing::floating, Kind::complex);
    for (const char* symbol : {"==", "!=", "<", "<=", ">", ">="}) {
      const bool is_equality = symbol[0] == '=' || symbol[0] == '!';
      infix(symbol, Typing::comparison, is_equality ? Kind::complex : Kind::floating).integer_code =
          text_of("weft::detail::compare_integers($0, $1) {} 0", symbol);
    }
    infix("&&", Typing::logic, Kind::floating);
    infix("||", Typing::logic, Kind::floating);
    add("unary !", Typing::logic, Kind::floating, "!$0");
    for (const char* symbol : {"&", "|", "^"}) {
      infix(symbol, Typing::same, Kind::integer);
    }
    add("unary ~", Typing::same, Kind::integer, "$0 ^ static_cast<decltype($0)>(-1)");
    add("<<", Typing::shift, Kind::integer, "weft::detail::shift_left($0, $1)");
    add(">>", Typing::shift, Kind::integer, "weft::detail::shift_right($0, $1)");
    for (const char* name : {"-", "unary -", "<<", ">>"}) {
      all_.at(name).lowest = Kind::integer;
    }
  }

  void add_parts() {
    add("real", Typing::part, Kind::complex, "$0").complex_code = "$0.real()";
    add("imag", Typing::part, Kind::complex, "0").complex_code = "$0.imag()";
    add("conj", Typing::same, Kind::complex, "$0").complex_code = "weft::conj($0)";
    add("arg", Typing::part, Kind::complex, "weft::atan2(0, $0)").complex_code = "weft::arg($0)";
    all_.at("arg").lowest = Kind::floating;
    add("make_complex", Typing::complex, Kind::floating,
        "weft::complex<weft::detail::Plain<decltype($0)>>($0, $1)");
  }

  std::map<std::string, Operation, std::less<>> all_;
};

}  // namespace

const Operation& operation_named(std::string_view name) {
  const auto delay = delay_forks();
  static const auto* const table = new OperationTable;
  return table->at(name);
}

}  // namespace weft::detail::fusion
