// Turns a user's entry into the body of a map: finds the type of each parameter, so that operands
// convert straight to it, and whether the outputs are returned or are trailing references.
//
// `Entry` is generated, and has three templates on T that are well-formed only where the source is:
//   call(arguments...)                   calls entry<T>(arguments...)
//   address()                            has the type of &entry<T>, unless that is overloaded
//   declares(Indices<k>, List<>, arguments...)
//                                        exists if parameter k has a type that is not deduced
#pragma once

#include "weft/device/operands/whole.hpp"
#include "weft/device/prelude/keeping_infinities.hpp"

namespace weft::detail {

template <class Entry, class T, class... Arguments>
concept Callable = requires { Entry::template call<T>(make<Arguments>()...); };

/// Converts to the types of one dtype and no others.
template <DType Dtype>
struct Only {
  template <Element To>
    requires(dtype_of<To> == Dtype)
  WEFT_FN operator To() const;
};

/// `Given` has the type to pass at each position where the entry does not name its own.
template <class Entry, class T, class Given, class = IndicesUpTo<Given::size>>
class EntryParameters;

template <class Entry, class T, class... Given, int... Position>
class EntryParameters<Entry, T, List<Given...>, Indices<Position...>> {
 public:
  /// Whether the call works with `Replacement` at position `K`.
  template <int K, class Replacement>
  static constexpr bool accepts =
      Callable<Entry, T, Conditional<Position == K, Replacement, Given&>...>;

 private:
  template <int K, int Code = 0>
  static WEFT_FN auto probe() {
    if constexpr (Code == dtype_count) {
      return Identity<At<K, List<Given...>>>{};
    } else if constexpr (accepts<K, Only<static_cast<DType>(Code)>>) {
      return Identity<TypeOf<static_cast<DType>(Code)>>{};
    } else {
      return probe<K, Code + 1>();
    }
  }

  template <int K>
  static WEFT_FN auto find() {
    using Fallback = At<K, List<Given...>>;
    if constexpr (!Element<Fallback>) {
      return Identity<Fallback>{};
    } else if constexpr (requires { parameters_of(Entry::template address<T>()); }) {
      using Declared = decltype(parameters_of(Entry::template address<T>()));
      if constexpr (K < Declared::size) {
        return Identity<Conditional<Element<At<K, Declared>>, At<K, Declared>, Fallback>>{};
      } else {
        return Identity<Fallback>{};
      }
    } else if constexpr (!requires {
                           Entry::template declares<T>(Indices<K>{}, List<>{}, make<Given&>()...);
                         }) {
      return Identity<Fallback>{};
    } else if constexpr (accepts<K, Only<dtype_of<Fallback>>>) {
      return Identity<Fallback>{};
    } else {
      return probe<K>();
    }
  }

 public:
  using Types = List<typename decltype(find<Position>())::Type...>;
};

/// Adapts an entry that returns its output, or a tuple of them.
template <class Entry, class T, int Outputs, class Inputs>
struct ReturningBody {
  static constexpr bool fits = false;
};

template <class Entry, class T, int Outputs, class... Inputs>
  requires Callable<Entry, T, Inputs&...>
struct ReturningBody<Entry, T, Outputs, List<Inputs...>> {
  using Returned = Plain<decltype(Entry::template call<T>(make<Inputs&>()...))>;
  using Parameters = List<Inputs...>;
  using Results = typename ReturnedTypes<Returned>::Type;
  static constexpr bool fits = Results::size == Outputs && all_elements<Results>;

  WEFT_INLINE auto operator()(Inputs... inputs) const {
    if constexpr (Element<Returned>) {
      return tuple<Returned>(Entry::template call<T>(inputs...));
    } else {
      return Entry::template call<T>(inputs...);
    }
  }
};

/// Adapts an entry that assigns its outputs to trailing references.
template <class Entry, class T, class Types, class InputPositions, class OutputPositions>
struct AssigningBody;

template <class Entry, class T, class Types, int... Input, int... Output>
struct AssigningBody<Entry, T, Types, Indices<Input...>, Indices<Output...>> {
  static constexpr int inputs = sizeof...(Input);
  using Parameters = List<At<Input, Types>...>;
  using Results = List<At<inputs + Output, Types>...>;

  // An output that could be a temporary is really an input, and would be left as zero.
  static constexpr bool fits =
      Callable<Entry, T, const At<Input, Types>&..., At<inputs + Output, Types>&...> &&
      !(EntryParameters<Entry, T, Types>::template accepts<inputs + Output,
                                                           At<inputs + Output, Types>> ||
        ...);

  WEFT_INLINE auto operator()(const At<Input, Types>... values) const {
    tuple<At<inputs + Output, Types>...> results{};
    Entry::template call<T>(values..., weft::get<Output>(results)...);
    return results;
  }
};

template <class Entry, class T, int... Output, class... Inputs>
WEFT_FN auto bind_entry(Indices<Output...> outputs, List<Inputs...> inputs) {
  using Returning = ReturningBody<Entry, T, sizeof...(Output),
                                  typename EntryParameters<Entry, T, decltype(inputs)>::Types>;
  if constexpr (Returning::fits) {
    return Returning{};
  } else {
    using Given = List<Inputs..., Conditional<Output >= 0, T, void>...>;
    return AssigningBody<Entry, T, typename EntryParameters<Entry, T, Given>::Types,
                         IndicesUpTo<sizeof...(Inputs)>, decltype(outputs)>{};
  }
}

/// The entry as a body for MapKernel and MapLoop. It may be used only if its `fits` is true.
template <class Entry, class T, int Outputs, class... Inputs>
using EntryBody = decltype(bind_entry<Entry, T>(IndicesUpTo<Outputs>{}, List<Inputs...>{}));

template <class Entry, class T, class... Parameters, class... Given>
WEFT_INLINE T call_with(List<Parameters...> /*parameters*/, Given... given) {
  return weft::cast<T>(Entry::template call<T>(weft::cast<Parameters>(given)...));
}

/// Calls an entry from a fusion. Each argument converts straight to its parameter's type.
template <class Entry, class T, class... Given>
WEFT_INLINE T call_entry(Given... given) {
  using Fallbacks = List<Conditional<Element<Given>, T, void>...>;
  return call_with<Entry, T>(typename EntryParameters<Entry, T, Fallbacks>::Types{}, given...);
}

}  // namespace weft::detail
