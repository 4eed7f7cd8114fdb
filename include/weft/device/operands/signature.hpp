// Reads what a user's function takes and returns.
#pragma once

#include "weft/device/numbers/cast.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// Stands for a value of type `T` in an expression that is never evaluated, as std::declval does.
template <class T>
WEFT_FN T&& make();

template <class Result, class... Parameters>
WEFT_FN List<Plain<Parameters>...> parameters_of(Result (*)(Parameters...));
template <class Class, class Result, class... Parameters>
WEFT_FN List<Plain<Parameters>...> parameters_of(Result (Class::*)(Parameters...) const);

/// Lists the types that a function returns: that of one number, or the items of any kind of tuple.
template <class Returned>
struct ReturnedTypes : Identity<List<Returned>> {};
template <template <class...> class Tuple, class... Results>
  requires(!Element<Tuple<Results...>>)
struct ReturnedTypes<Tuple<Results...>> : Identity<List<Plain<Results>...>> {};

template <class Types>
inline constexpr bool all_elements = false;
template <class... Types>
inline constexpr bool all_elements<List<Types...>> = (Element<Types> && ...);

template <int Position, class Types>
inline constexpr bool complex_at = is_complex<At<Position, Types>>;

template <class Returned, class Produced = typename ReturnedTypes<Returned>::Type,
          class = IndicesUpTo<Produced::size>>
struct ResultConversion;

template <class Returned, class... Produced, int... Output>
struct ResultConversion<Returned, List<Produced...>, Indices<Output...>>
    : Identity<List<Canonical<Produced>...>> {
  static WEFT_INLINE tuple<Canonical<Produced>...> apply(const Returned& returned) {
    if constexpr (Element<Returned>) {
      return {weft::cast<Canonical<Produced>>(returned)...};
    } else {
      using weft::get;
      return {weft::cast<Canonical<Produced>>(get<Output>(returned))...};
    }
  }
};

/// These two give a function's results in weft's own types: as a list of types, and as a tuple.
template <class Returned>
using CanonicalResults = typename ResultConversion<Returned>::Type;
template <class Returned>
WEFT_INLINE auto canonical_results(const Returned& returned) {
  return ResultConversion<Returned>::apply(returned);
}

}  // namespace weft::detail
