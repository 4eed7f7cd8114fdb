// Turns the name of a reducer in source text into a body for the kernels.
#pragma once

#include "weft/device/prelude/keeping_infinities.hpp"
#include "weft/device/reduce/reducers.hpp"

namespace weft::detail {

/// The name may be a template on the compute type, or a plain struct.
template <template <class...> class Reducer, class T>
WEFT_FN Reducer<T> reducer_named();
template <class Reducer, class T>
WEFT_FN Reducer reducer_named();

/// VarMean with its correction as a scalar input, since source text has no object to hold it.
template <class T>
struct CorrectedVarMean : VarMean<T> {
  using Base = VarMean<T>;
  using Batched = CorrectedVarMean;

  WEFT_INLINE auto map(T value, double /*correction*/) const { return Base::map(value); }
  template <class Values, class Corrections>
  WEFT_INLINE auto map_batch(const Values& values, const Corrections& /*corrections*/) const {
    return Base::map_batch(values);
  }
  WEFT_INLINE auto finish(typename Base::Total total, long long count, double given) const {
    return Base{given}.finish(total, count);
  }
};

}  // namespace weft::detail
