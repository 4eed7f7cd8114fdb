// Makes a map's body into one that adds its results to what an output already holds.
#pragma once

#include "weft/device/numbers/cast.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// The map has one result. After its inputs come any `Extra` ones, and then the output itself,
/// whose elements are `Stored`.
template <class Map, class Stored, class Extra = List<>, class Mapped = typename Map::Parameters>
struct AddingBody;

template <class Map, class Stored, class... Extra, class... Mapped>
struct AddingBody<Map, Stored, List<Extra...>, List<Mapped...>> {
  using Result = At<0, typename Map::Results>;
  /// Wider results are added up before they are rounded to a float output.
  using Total = Conditional<is_same<Result, double> && is_same<Computed<Stored>, float>, double,
                            Computed<Stored>>;
  using Parameters = List<Canonical<Mapped>..., Extra..., Total>;
  using Results = List<Total>;
  using MapInputs = IndicesUpTo<sizeof...(Mapped)>;
  using FinishInputs = Indices<Parameters::size - 1>;

  static constexpr bool needs_elements = false;

  WEFT_INLINE explicit AddingBody(const void* /*object*/) {}

  /// Adding a negative zero changes nothing, not even a negative zero.
  WEFT_INLINE Total identity() const {
    if constexpr (is_integer<Total> || is_same<Total, bool>) {
      return 0;
    } else {
      return -Total(0);
    }
  }
  WEFT_INLINE Total map(Canonical<Mapped>... inputs) const {
    return weft::cast<Total>(weft::get<0>(Map{}(weft::cast<Mapped>(inputs)...)));
  }
  WEFT_INLINE Total combine(Total a, Total b) const {
    if constexpr (is_integer<Total>) {
      return static_cast<Total>(static_cast<Unsigned<sizeof(Total)>>(a) +
                                static_cast<Unsigned<sizeof(Total)>>(b));
    } else {
      return static_cast<Total>(a + b);
    }
  }
  WEFT_INLINE tuple<Total> finish(Total total, long long /*count*/, Total held) const {
    return combine(held, total);
  }
};

}  // namespace weft::detail
