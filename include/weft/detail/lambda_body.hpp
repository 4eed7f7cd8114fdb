// Reads a lambda's or functor's signature, and adapts it to the body that a map kernel calls.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/device/operands/signature.hpp"
#include "weft/device/operands/whole.hpp"
#include "weft/dtype.hpp"

namespace weft::detail {

enum class ParameterKind : u8 { number, real_whole, complex_whole };

template <class Declared>
inline constexpr ParameterKind parameter_kind = ParameterKind::number;
template <class T>
inline constexpr ParameterKind parameter_kind<Whole<T>> =
    is_complex<T> ? ParameterKind::complex_whole : ParameterKind::real_whole;

template <class Function>
concept HasOneSignature = requires { &Function::operator(); };

template <class CallOperator>
struct Signature {
  static_assert(sizeof(CallOperator) == 0,
                "weft: the function must be callable as const, so a lambda cannot be mutable");
};

template <class Class, class Result, class... Parameters>
struct Signature<Result (Class::*)(Parameters...) const> {
  using Returned = Plain<Result>;
  using Declared = List<Plain<Parameters>...>;
};

template <class Class, class Result, class... Parameters>
struct Signature<Result (Class::*)(Parameters...) const noexcept>
    : Signature<Result (Class::*)(Parameters...) const> {};

template <class Function, class Call = Signature<decltype(&Function::operator())>,
          class Declared = typename Call::Declared>
class LambdaBody;

template <class Function, class Call, class... Declared>
class LambdaBody<Function, Call, List<Declared...>> {
  using Produced = typename ReturnedTypes<typename Call::Returned>::Type;
  static_assert(((Element<Declared> || Carried<Declared>::is_whole) && ...),
                "weft: each parameter of the function must be a number of one of weft's dtypes, or "
                "a weft::Whole");
  static_assert(
      Produced::size > 0 && all_elements<Produced>,
      "weft: the function must return a number of one of weft's dtypes, or a tuple of them");

 public:
  using Parameters = List<typename Carried<Declared>::Type...>;
  using Results = CanonicalResults<typename Call::Returned>;

  static constexpr ParameterKind kinds[sizeof...(Declared) + 1] = {parameter_kind<Declared>...};

  WEFT_INLINE explicit LambdaBody(const void* function)
      : function_(*static_cast<const Function*>(function)) {}

  WEFT_INLINE auto operator()(typename Carried<Declared>::Type... values) const {
    return canonical_results(function_(Carried<Declared>::from(values)...));
  }

 private:
  const Function& function_;
};

}  // namespace weft::detail
