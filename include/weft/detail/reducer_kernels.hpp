// Instantiates the prebuilt kernels of a reducer. Like a lambda's, they take layouts and dtypes as
// run-time branches.
#pragma once

#include "weft/detail/lambda_kernels.hpp"
#include "weft/detail/prebuilt_reducer.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/device/lists/reduce_kernel.hpp"
#endif

namespace weft::detail {

enum class ReducerKernel : u8 { along, across, general };

/// Works out a kernel's sizes and dtypes, with no GPU compiler.
template <class Reducer, DTypeSet Named, ReducerKernel Which, class Body = ReducerBody<Reducer>,
          class = IndicesUpTo<Body::Results::size + Body::Parameters::size>>
struct ReducerShape;

template <class Reducer, DTypeSet Named, ReducerKernel Which, class Body, int... Operand>
struct ReducerShape<Reducer, Named, Which, Body, Indices<Operand...>> {
  static constexpr int outputs = Body::Results::size;
  static constexpr int operands = sizeof...(Operand);
  static constexpr int position = Body::takes_position ? operands - 1 : -1;
  static constexpr bool across = Which == ReducerKernel::across;
  static constexpr bool is_general = Which == ReducerKernel::general;

  /// A team that stores one element can afford any conversion.
  static constexpr bool takes_any_dtype(int operand) {
    return is_general || (!across && operand < outputs);
  }

  static constexpr std::array<DTypeSet, operands> dtypes = {
      (Operand == position
           ? set_of(DType::i64)
           : stored_dtypes(takes_any_dtype(Operand) ? Coverage::general : Coverage::fast,
                           DenseBlocks<Body>::dtypes[Operand], Operand < outputs, Named))...};

  static constexpr InputBytes input_bytes() {
    InputBytes bytes;
    for (int operand = outputs; operand < outputs + Body::inputs; ++operand) {
      bytes.add(least_alignment(dtypes[operand]), widest_element(dtypes[operand]));
    }
    return bytes;
  }

  static constexpr int vector =
      is_general ? (Body::inputs <= 2 ? 4 : 1) : input_bytes().vector(across);
  static constexpr int unroll = is_general ? 1 : input_bytes().unroll(vector);
  static constexpr int rank = reduce_rank_capacity(operands, sizeof(Reducer) + alignof(Reducer));
  static_assert(rank >= 2,
                "weft: the reducer's members do not fit in a kernel's 4,096 bytes of arguments");

  using Policies =
      List<Conditional<Operand == position, IndexOperand,
                       RuntimeOperand<dtypes[Operand], takes_any_dtype(Operand), row_accesses>>...>;
};

inline namespace WEFT_COMPILER {

#if WEFT_HAS_GPU_COMPILER
template <class Reducer, class Kernel>
WEFT_RESIDENT_KERNEL(reduce_block_threads, resident_blocks_of<Kernel>)
reducer_pass(const WEFT_GRID_CONSTANT typename Kernel::Arguments arguments,
             const WEFT_GRID_CONSTANT Reducer reducer) {
  Kernel::run(arguments, ReducerBody<Reducer>(&reducer));
}

template <class Reducer, int Rank, class Policies>
WEFT_KERNEL(reduce_block_threads)
reducer_partials(const WEFT_GRID_CONSTANT ReduceArguments<Policies::size, Rank> arguments,
                 const WEFT_GRID_CONSTANT Reducer reducer) {
  combine_partials<ReducerBody<Reducer>, Rank, Policies>(arguments, ReducerBody<Reducer>(&reducer));
}

template <class Reducer, class Kernel>
const char* launch_reducer_pass(Grid grid, void* stream, void** parameters) {
  return launch_with_user_runtime(&reducer_pass<Reducer, Kernel>, grid, stream, parameters);
}

template <class Reducer, int Rank, class Policies>
const char* launch_reducer_partials(Grid grid, void* stream, void** parameters) {
  return launch_with_user_runtime(&reducer_partials<Reducer, Rank, Policies>, grid, stream,
                                  parameters);
}
#endif

/// Describes one kernel. Unless `ListBytes` is 0, the kernel takes the sets of a list.
template <class Reducer, class Shape, int ListBytes = 0>
constexpr PrebuiltKernel reducer_kernel() {
  constexpr int rank = ListBytes == 0 ? Shape::rank : 2;
  GpuLauncher launch = nullptr;
#if WEFT_HAS_GPU_COMPILER
  using Body = ReducerBody<Reducer>;
  using Fixed = ReduceShape<Shape::across, Shape::vector, Shape::unroll, rank, ListBytes == 0>;
  if constexpr (ListBytes == 0) {
    launch = launch_reducer_pass<Reducer, ReduceKernel<Body, Fixed, typename Shape::Policies>>;
  } else {
    launch =
        launch_reducer_pass<Reducer,
                            ListReduceKernel<Body, Fixed, typename Shape::Policies, ListBytes>>;
  }
#endif
  return {Shape::vector,        Shape::unroll, rank, Shape::is_general, true,
          Shape::dtypes.data(), launch,        0,    ListBytes};
}

template <class Reducer, DTypeSet Named, unsigned Traits>
std::span<const PrebuiltKernel> list_reducer_kernels() {
  using General = ReducerShape<Reducer, Named, ReducerKernel::general>;
  using Fastest = Conditional<(Traits & has_lists) != 0,
                              ReducerShape<Reducer, Named, ReducerKernel::along>, General>;
  constexpr int bytes = bytes_beside<Reducer>(WEFT_ARGUMENT_BYTES);
  if constexpr ((Traits & (has_lists | may_have_either)) != 0 &&
                table_words(bytes, sizeof(ReduceArguments<General::operands, 2>)) >
                    General::operands) {
    static constexpr std::array kernels = {reducer_kernel<Reducer, Fastest, bytes>(),
                                           reducer_kernel<Reducer, General, bytes>()};
    return kernels;
  } else {
    return {};
  }
}

template <class Reducer, class Body = ReducerBody<Reducer>>
constexpr void check_prebuilt_reducer() {
  static_assert(std::is_trivially_copyable_v<Reducer>,
                "weft: a reducer goes to the GPU as its bytes, so it must be trivially copyable");
  static_assert(Body::Results::size + Body::inputs <= max_operands,
                "weft: a reduction takes at most 32 operands");
}

template <class Reducer, unsigned Traits, class... Stored>
const PrebuiltReducer& describe_reducer() {
  using Body = ReducerBody<Reducer>;
  check_prebuilt_reducer<Reducer>();
  constexpr DTypeSet named = set_of(dtype_of<Stored>...);
  using General = ReducerShape<Reducer, named, ReducerKernel::general>;
  using Loops = ReduceLoops<Body>;
  GpuLauncher combine = nullptr;
#if WEFT_HAS_GPU_COMPILER
  combine = launch_reducer_partials<Reducer, General::rank, typename General::Policies>;
#endif
  static const PrebuiltReducer described = {
      Body::Results::size,
      Body::inputs,
      Body::finish_scalars,
      Body::takes_position,
      Loops::with(
          HostVersions<typename Loops::Fold, const void*, void*, i64, void* const*, i64>::best(),
          HostVersions<typename Loops::Merge, const void*, void*, const void*, i64>::best()),
      reducer_kernel<Reducer, ReducerShape<Reducer, named, ReducerKernel::along>>(),
      reducer_kernel<Reducer, ReducerShape<Reducer, named, ReducerKernel::across>>(),
      reducer_kernel<Reducer, General>(),
      combine,
      list_reducer_kernels<Reducer, named, Traits>()};
  return described;
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
