// Reads a lambda's or functor's signature, and adapts it to the body that a map kernel calls.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/device/cast.hpp"
#include "weft/dtype.hpp"

namespace weft::detail {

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

template <class Returned>
struct OutputTypes : Identity<List<Returned>> {};
template <template <class...> class Tuple, class... Results>
  requires(!Element<Tuple<Results...>>)
struct OutputTypes<Tuple<Results...>> : Identity<List<Plain<Results>...>> {};

template <class Function, class Call = Signature<decltype(&Function::operator())>,
          class Declared = typename Call::Declared,
          class Produced = typename OutputTypes<typename Call::Returned>::Type,
          class = IndicesUpTo<Produced::size>>
class LambdaBody;

template <class Function, class Call, class... Declared, class... Produced, int... Output>
class LambdaBody<Function, Call, List<Declared...>, List<Produced...>, Indices<Output...>> {
  static_assert((Element<Declared> && ...),
                "weft: each parameter of the function must be a number of one of weft's dtypes");
  static_assert(
      sizeof...(Produced) > 0 && (Element<Produced> && ...),
      "weft: the function must return a number of one of weft's dtypes, or a tuple of them");

 public:
  using Parameters = List<Canonical<Declared>...>;
  using Results = List<Canonical<Produced>...>;

  WEFT_INLINE explicit LambdaBody(const void* function)
      : function_(*static_cast<const Function*>(function)) {}

  WEFT_INLINE tuple<Canonical<Produced>...> operator()(Canonical<Declared>... values) const {
    const auto returned = function_(weft::cast<Declared>(values)...);
    if constexpr (Element<typename Call::Returned>) {
      return {weft::cast<Canonical<Produced>>(returned)...};
    } else {
      using weft::get;
      return {weft::cast<Canonical<Produced>>(get<Output>(returned))...};
    }
  }

 private:
  const Function& function_;
};

}  // namespace weft::detail
