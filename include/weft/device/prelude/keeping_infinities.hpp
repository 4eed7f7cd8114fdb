// Source text on e5m2 computes in float, and a float saturates when it is stored as e5m2. This
// gives such results their own dtype back, so that an infinity stays one.
#pragma once

#include "weft/device/operands/signature.hpp"

namespace weft::detail {

/// `Body` is a map's or a reduction's. `Outputs` has a bit for each output that is e5m2.
template <class Body, u32 Outputs, class = IndicesUpTo<Body::Results::size>>
class KeepingInfinities;

template <class Body, u32 Outputs, int... Output>
class KeepingInfinities<Body, Outputs, Indices<Output...>> : public Body {
  template <int Position, class Given = At<Position, typename Body::Results>>
  using Result = Conditional<(Outputs >> Position & 1) != 0 && is_same<Given, float>, e5m2, Given>;

  template <class Returned>
  static WEFT_INLINE tuple<Result<Output>...> kept(const Returned& returned) {
    return {round_held<Result<Output>>(weft::get<Output>(returned))...};
  }

 public:
  using Body::Body;
  using Results = List<Result<Output>...>;

  template <class... Inputs>
  WEFT_INLINE auto operator()(Inputs... inputs) const {
    return kept(Body::operator()(inputs...));
  }
  template <class... Arguments>
  WEFT_INLINE auto finish(Arguments... arguments) const {
    return kept(Body::finish(arguments...));
  }
};

}  // namespace weft::detail
