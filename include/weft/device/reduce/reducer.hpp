// Checks a reducer's members, and adapts it to the body that the kernels and the CPU's loops call.
#pragma once

#include "weft/device/memory/lanes.hpp"
#include "weft/device/operands/signature.hpp"

namespace weft {

/// A reducer whose `map` ends with a parameter of this type gets each element's row-major position
/// along the reduced axes.
struct Index {
  long long value;

  WEFT_INLINE operator long long() const { return value; }
};

namespace detail {

/// The CPU aligns its arrays of accumulators to this.
inline constexpr int max_accumulator_alignment = 256;

/// Returns `map`'s parameter types, or `Fallback` if source text makes it a template or overloaded.
template <class Reducer, class Fallback>
WEFT_FN auto map_parameters() {
  if constexpr (requires { parameters_of(&Reducer::map); }) {
    return decltype(parameters_of(&Reducer::map)){};
  } else {
    return Fallback{};
  }
}

template <class Reducer>
WEFT_FN constexpr int count_finish_scalars() {
  if constexpr (requires { parameters_of(&Reducer::finish); }) {
    constexpr int parameters = decltype(parameters_of(&Reducer::finish))::size;
    return parameters < 2 ? 0 : parameters - 2;
  } else {
    return 0;
  }
}

template <class Declared>
struct Passed : Identity<Canonical<Declared>> {
  static WEFT_INLINE Declared from(Canonical<Declared> value) {
    return weft::cast<Declared>(value);
  }
};
template <>
struct Passed<Index> : Identity<i64> {
  static WEFT_INLINE Index from(i64 value) { return {value}; }
};

template <class Reducer, class Declared, class = IndicesUpTo<count_finish_scalars<Reducer>()>>
struct ReducerMembers;

/// Each member is asked for before its type is, so that the first error names what is missing.
template <class Reducer, class... Declared, int... Scalar>
struct ReducerMembers<Reducer, List<Declared...>, Indices<Scalar...>> {
  static_assert(
      requires(const Reducer& reducer) { reducer.identity(); },
      "weft: the reducer has no member identity() const");
  using Total = Plain<decltype(make<const Reducer&>().identity())>;
  static_assert(__is_trivially_copyable(Total) && alignof(Total) <= max_accumulator_alignment,
                "weft: the accumulator must be trivially copyable, and aligned to at most 256");

  static_assert(
      requires(const Reducer& reducer, Total total) { total = reducer.map(make<Declared>()...); },
      "weft: the reducer has no member map(inputs...) const that gives an accumulator");
  static constexpr bool takes_position =
      is_same<At<sizeof...(Declared), List<void, Declared...>>, Index>;
  static constexpr int inputs = sizeof...(Declared) - (takes_position ? 1 : 0);
  static_assert((0 + ... + static_cast<int>(Element<Declared>)) == inputs,
                "weft: map must take numbers of weft's dtypes, and may end with a weft::Index");

  static_assert(
      requires(const Reducer& reducer, Total total) { total = reducer.combine(total, total); },
      "weft: the reducer has no member combine(a, b) const that gives an accumulator");

  static constexpr int first_scalar = inputs - static_cast<int>(sizeof...(Scalar));
  static_assert(first_scalar >= 0, "weft: finish takes more scalars than map has inputs");
  template <int Position>
  using ScalarType = At<first_scalar + Position, List<Declared...>>;
  static_assert(
      requires(const Reducer& reducer, Total total) {
        reducer.finish(total, 0LL, make<ScalarType<Scalar>>()...);
      }, "weft: the reducer has no member finish(total, count) const");
  using Returned = Plain<decltype(make<const Reducer&>().finish(make<Total>(), 0LL,
                                                                make<ScalarType<Scalar>>()...))>;
  static_assert(all_elements<typename ReturnedTypes<Returned>::Type>,
                "weft: finish must return a number of one of weft's dtypes, or a tuple of them");
};

/// `Fallback` is void for a prebuilt reducer, which is an object at an address. A reducer in source
/// text has no object, so it is default-constructed.
template <
    class Reducer, class Fallback = void,
    class Declared =
        decltype(map_parameters<Reducer, Conditional<is_same<Fallback, void>, List<>, Fallback>>()),
    class = IndicesUpTo<count_finish_scalars<Reducer>()>>
class ReducerBody;

template <class Reducer, class Fallback, class... Declared, int... Scalar>
class ReducerBody<Reducer, Fallback, List<Declared...>, Indices<Scalar...>> {
  using Members = ReducerMembers<Reducer, List<Declared...>>;
  static constexpr bool is_source = !is_same<Fallback, void>;

 public:
  using Total = typename Members::Total;
  /// The parameters are the inputs, then the position if the reducer takes it.
  using Parameters = List<typename Passed<Declared>::Type...>;
  using Results = CanonicalResults<typename Members::Returned>;
  /// The parameters that `map` takes, and those that `finish` takes too.
  using MapInputs = IndicesUpTo<sizeof...(Declared)>;
  using FinishInputs = Indices<(Members::first_scalar + Scalar)...>;

  static constexpr int inputs = Members::inputs;
  static constexpr int finish_scalars = sizeof...(Scalar);
  static constexpr bool takes_position = Members::takes_position;
  static constexpr bool needs_elements = requires { requires Reducer::needs_elements; };
  /// A built-in reducer may have a `map_batch` that is quicker for several elements. It names
  /// itself as `Batched`, because its `map_batch` would be wrong for a class that derives from it.
  static constexpr bool is_batched =
      requires { requires is_same<typename Reducer::Batched, Reducer>; };
  /// Whether the reducer's `combine` costs as much as mapping several elements.
  static constexpr bool wants_long_batches =
      is_batched && requires { requires Reducer::wants_long_batches; };

  WEFT_INLINE explicit ReducerBody(const void* reducer) : reducer_(hold(reducer)) {}

  WEFT_INLINE Total identity() const { return reducer_.identity(); }
  WEFT_INLINE Total map(typename Passed<Declared>::Type... values) const {
    return reducer_.map(Passed<Declared>::from(values)...);
  }
  WEFT_INLINE Total combine(Total a, Total b) const { return reducer_.combine(a, b); }
  WEFT_INLINE auto finish(Total total, long long count,
                          At<Members::first_scalar + Scalar, Parameters>... scalars) const {
    return canonical_results(reducer_.finish(
        total, count, Passed<typename Members::template ScalarType<Scalar>>::from(scalars)...));
  }

  /// Maps and combines `Count` elements, a power of two. Their positions must rise in equal steps.
  template <int Count, class... Values>
  WEFT_INLINE Total map_batch(const Values&... values) const {
    if constexpr (is_batched && Count > 1) {
      return reducer_.map_batch(values...);
    } else {
      return fold_tree<Count>([&](int i) { return map(values.lane[i]...); },
                              [&](Total a, Total b) { return combine(a, b); });
    }
  }

 private:
  using Held = Conditional<is_source, Reducer, const Reducer&>;

  static WEFT_INLINE Held hold([[maybe_unused]] const void* reducer) {
    if constexpr (is_source) {
      return Reducer{};
    } else {
      return *static_cast<const Reducer*>(reducer);
    }
  }

  Held reducer_;
};

template <class Body, class Total, int Count>
WEFT_INLINE Lanes<Total, Count> combine_lanes(const Body& body, const Lanes<Total, Count>& a,
                                              const Lanes<Total, Count>& b) {
  return make_lanes<Total>(IndicesUpTo<Count>{},
                           [&](int lane) { return body.combine(a.lane[lane], b.lane[lane]); });
}

}  // namespace detail
}  // namespace weft
