// Instantiates the prebuilt kernels of a reducer for a scan or for segments.
#pragma once

#include "weft/detail/prebuilt_lines.hpp"
#include "weft/detail/reducer_kernels.hpp"
#include "weft/device/lines/arguments.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/device/lines/scan.hpp"
#include "weft/device/lines/segments.hpp"
#endif

namespace weft::detail {  // NOLINT(modernize-concat-nested-namespaces)
inline namespace WEFT_COMPILER {

template <LineKernel Family, class Reducer, unsigned Traits, DTypeSet Named, ReducerKernel Which,
          class Body = ReducerBody<Reducer>,
          class = IndicesUpTo<Body::Results::size + Body::Parameters::size>>
struct PrebuiltLineKernel;

template <LineKernel Family, class Reducer, unsigned Traits, DTypeSet Named, ReducerKernel Which,
          class Body, int... Operand>
struct PrebuiltLineKernel<Family, Reducer, Traits, Named, Which, Body, Indices<Operand...>> {
  static constexpr bool is_scan = Family == LineKernel::scan;
  static constexpr bool is_general = Which == ReducerKernel::general;
  static constexpr int outputs = Body::Results::size;
  static constexpr int position = Body::takes_position ? outputs + Body::inputs : -1;

  static constexpr std::array<DTypeSet, sizeof...(Operand)> dtypes = {
      (Operand == position
           ? set_of(DType::i64)
           : stored_dtypes(is_general ? Coverage::general : Coverage::fast,
                           DenseBlocks<Body>::dtypes[Operand], Operand < outputs, Named))...};

  /// The general kernel counts each input as large, so that its threads take few and its code stays
  /// small.
  static constexpr int input_bytes = (0 + ... +
                                      (Operand < outputs || Operand == position ? 0
                                       : is_general                             ? widest_access
                                                    : widest_element(dtypes[Operand])));
  static constexpr int widest =
      std::max({(Operand == position ? 1 : widest_element(dtypes[Operand]))...});
  static constexpr bool has_vectors = Which == ReducerKernel::across || (is_scan && !is_general);
  static constexpr int vector = has_vectors && sizeof(typename Body::Total) <= sector_bytes
                                    ? std::min(sector_bytes / widest, 4)
                                    : 1;
  static constexpr int selectors = (Traits & (has_selectors | may_have_either)) != 0 ? 2 : 0;
  static constexpr int rank =
      reduce_rank_capacity(sizeof...(Operand) + selectors, sizeof(Reducer) + alignof(Reducer));
  static_assert(rank >= 2,
                "weft: the reducer's members do not fit in a kernel's 4,096 bytes of arguments");

  static constexpr PrebuiltKernel described() {
    GpuLauncher launch = nullptr;
#if WEFT_HAS_GPU_COMPILER
    using Shape = LineShape<Which == ReducerKernel::across && vector != 1, vector, rank,
                            input_bytes, selectors>;
    using Policies =
        List<Conditional<Operand == position, IndexOperand,
                         RuntimeOperand<dtypes[Operand], is_general, unstrided_accesses>>...>;
    launch = launch_reducer_pass<Reducer, Conditional<is_scan, ScanKernel<Body, Shape, Policies>,
                                                      SegmentKernel<Body, Shape, Policies>>>;
#endif
    return {vector, 1, rank, is_general, vector == 1, dtypes.data(), launch, selectors};
  }
};

template <LineKernel Family, class Reducer, unsigned Traits, class... Stored>
const PrebuiltLines& describe_lines() {
  using Body = ReducerBody<Reducer>;
  check_prebuilt_reducer<Reducer>();
  constexpr DTypeSet named = set_of(dtype_of<Stored>...);
  static const PrebuiltLines described = {
      Family,
      Body::Results::size,
      Body::inputs,
      Body::takes_position,
      LineLoops<Body>::all,
      PrebuiltLineKernel<Family, Reducer, Traits, named, ReducerKernel::along>::described(),
      PrebuiltLineKernel<Family, Reducer, Traits, named, ReducerKernel::across>::described(),
      PrebuiltLineKernel<Family, Reducer, Traits, named, ReducerKernel::general>::described()};
  return described;
}

/// Describes a reducer's kernels for the kind of axes that a call names.
template <class Over, class Reducer, unsigned Traits, class... Stored>
const auto& describe_reducer_over() {
  if constexpr (is_same<Over, Segments>) {
    return describe_lines<LineKernel::segments, Reducer, Traits, Stored...>();
  } else {
    return describe_reducer<Reducer, Traits, Stored...>();
  }
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
