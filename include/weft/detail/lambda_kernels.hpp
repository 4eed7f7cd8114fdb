// Chooses and instantiates the kernels of a lambda. Each one costs the user's build time, so there
// are few, and they take layouts and dtypes as run-time branches.
#pragma once

#include <algorithm>
#include <array>

#include "weft/detail/host_dispatch.hpp"
#include "weft/detail/lambda.hpp"
#include "weft/detail/lambda_body.hpp"
#include "weft/device/tile_arguments.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/backends/lambda_launch.hpp"
#include "weft/device/map_kernel.hpp"
#include "weft/device/tile_kernel.hpp"
#endif

namespace weft::detail {

/// A thread's stores are fastest when each output takes exactly one wide access, so the fast
/// kernels differ in the size of the outputs.
enum class Coverage : u8 {
  halves,         ///< f16 or bf16 wherever the function has a float, which takes fewest registers.
  named_outputs,  ///< As `fast`, with outputs of the types that the call names.
  half_outputs,   ///< As `fast`, with outputs of f16 or bf16 for a float.
  fast,           ///< Its own types, f16 and bf16 for a float, and the named types.
  general,        ///< Every dtype that converts, and offsets of 64 bits.
};

constexpr DTypeSet stored_dtypes(Coverage coverage, DType own, bool is_output, DTypeSet named) {
  DTypeSet convertible = all_dtypes;
  if (is_output == (kind_of(own) == Kind::complex)) {
    convertible = is_output ? complex_dtypes : all_dtypes & ~complex_dtypes;
  }
  named &= convertible;
  const DTypeSet halves = own == DType::f32 ? set_of(DType::f16, DType::bf16) : 0;
  if (is_output && coverage == Coverage::named_outputs && named != 0) {
    return named;
  }
  if (halves != 0 &&
      (coverage == Coverage::halves || (is_output && coverage == Coverage::half_outputs))) {
    return halves;
  }
  return coverage == Coverage::general ? convertible : set_of(own) | halves | named;
}

/// The kernel's figures that need no GPU compiler.
template <class Function, bool Indexed, DTypeSet Named, Coverage Covers,
          class Body = LambdaBody<Function>,
          class = IndicesUpTo<Body::Results::size + Body::Parameters::size>>
struct LambdaShape;

template <class Function, bool Indexed, DTypeSet Named, Coverage Covers, class Body, int... Operand>
struct LambdaShape<Function, Indexed, Named, Covers, Body, Indices<Operand...>> {
  static constexpr int outputs = Body::Results::size;
  static constexpr int operands = sizeof...(Operand);
  static constexpr int index = Indexed ? outputs : -1;
  static constexpr bool is_general = Covers == Coverage::general;

  static constexpr std::array<DTypeSet, operands> dtypes = {
      (Operand == index ? set_of(DType::i64)
                        : stored_dtypes(Covers, DenseBlocks<Body>::dtypes[Operand],
                                        Operand < outputs, Named))...};
  static constexpr std::array<int, operands> element_bytes = {
      (Operand == index ? 0 : widest_element(dtypes[Operand]))...};

  /// Strided loads of eight floats would cost a third of the resident threads. `fast` has them.
  static constexpr bool serves_strided =
      Covers != Coverage::half_outputs ||
      ((Operand >= outputs || DenseBlocks<Body>::dtypes[Operand] != DType::f32) && ...);

  static constexpr int choose_vector() {
    constexpr int max_operand_bytes = 64;
    SlotBytes bytes;
    (bytes.add(element_bytes[Operand], Operand < outputs), ...);
    return is_general ? bytes.shortened(4, max_operand_bytes)
                      : bytes.longest_vector(max_operand_bytes);
  }

  static constexpr int vector = choose_vector();
  /// One input alone does not keep enough bytes in flight.
  static constexpr int unroll =
      !is_general && Body::Parameters::size - (Indexed ? 1 : 0) <= 1 ? 2 : 1;
  /// Each byte of arguments adds to the cost of a launch, so the rarer ranks are left to `general`.
  static constexpr int rank =
      std::min(rank_capacity(operands, is_general, sizeof(Function) + alignof(Function)),
               is_general ? max_rank : 6);
  static_assert(rank >= 1,
                "weft: the function's captures do not fit in a kernel's 4,096 bytes of arguments");

  using Kernel =
      MapShape<vector, unroll, rank, false, Conditional<is_general, u64, u32>, serves_strided>;
  template <u32 Accesses>
  using PoliciesFor = List<Conditional<Operand == index, IndexOperand,
                                       RuntimeOperand<dtypes[Operand], is_general, Accesses>>...>;
  using Policies = PoliciesFor<serves_strided ? row_accesses : unstrided_accesses>;
  using TilePolicies = PoliciesFor<staged_accesses>;
};

// Without this, link order would decide whether a call in a .cu file gets GPU code.
inline namespace WEFT_COMPILER {

#if WEFT_HAS_GPU_COMPILER
template <class Function, class Shape, class Policies>
WEFT_KERNEL(lambda_block_threads)
lambda_map(const
           WEFT_GRID_CONSTANT MapArguments<typename Shape::Offset, Policies::size, Shape::rank>
               arguments,
           const WEFT_GRID_CONSTANT Function function) {
  MapKernel<LambdaBody<Function>, Shape, Policies>::run(arguments, LambdaBody<Function>(&function));
}

template <class Function, class Policies>
WEFT_KERNEL(lambda_block_threads)
lambda_tiles(const WEFT_GRID_CONSTANT TileArguments<Policies::size> arguments,
             const WEFT_GRID_CONSTANT Function function) {
  TileKernel<LambdaBody<Function>, Policies>::run(arguments, LambdaBody<Function>(&function));
}

template <class Function, class Shape, class Policies>
const char* launch_lambda_map(Grid grid, void* stream, void** parameters) {
  return launch_with_user_runtime(&lambda_map<Function, Shape, Policies>, grid, stream, parameters);
}

template <class Function, class Policies>
const char* launch_lambda_tiles(Grid grid, void* stream, void** parameters) {
  return launch_with_user_runtime(&lambda_tiles<Function, Policies>, grid, stream, parameters);
}
#endif

template <class Function, class Shape, bool Tiled = false>
constexpr LambdaKernel lambda_kernel() {
  GpuLauncher launch = nullptr;
#if WEFT_HAS_GPU_COMPILER
  if constexpr (Tiled) {
    launch = launch_lambda_tiles<Function, typename Shape::TilePolicies>;
  } else {
    launch = launch_lambda_map<Function, typename Shape::Kernel, typename Shape::Policies>;
  }
#endif
  return {Shape::vector,         Shape::unroll,        Shape::rank, Shape::is_general,
          Shape::serves_strided, Shape::dtypes.data(), launch};
}

template <class Function, class Fast, class General>
std::span<const LambdaKernel> tile_kernels() {
  constexpr auto bytes =
      sizeof(TileArguments<Fast::operands>) + sizeof(Function) + alignof(Function);
  if constexpr (bytes <= max_argument_bytes) {
    static constexpr std::array kernels = {lambda_kernel<Function, Fast, true>(),
                                           lambda_kernel<Function, General, true>()};
    return kernels;
  } else {
    return {};
  }
}

template <class Function, bool Indexed, class... Stored>
Lambda describe_lambda() {
  static_assert(HasOneSignature<Function>,
                "weft: the function must be a lambda or functor whose parameters have stated "
                "types, not auto");
  using Body = LambdaBody<Function>;
  static_assert(!Indexed || Body::Parameters::size > 0,
                "weft: map_indexed passes the index as the function's first parameter");
  static_assert(Body::Results::size + Body::Parameters::size - (Indexed ? 1 : 0) <= max_operands,
                "weft: a map takes at most 32 operands");

  constexpr DTypeSet named = set_of(dtype_of<Stored>...);
  using Fast = LambdaShape<Function, Indexed, named, Coverage::fast>;
  using General = LambdaShape<Function, Indexed, named, Coverage::general>;
  // Those that come out the same are one instantiation.
  static constexpr std::array rows = {
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::halves>>(),
      lambda_kernel<Function,
                    LambdaShape<Function, Indexed, named,
                                named == 0 ? Coverage::half_outputs : Coverage::named_outputs>>(),
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::half_outputs>>(),
      lambda_kernel<Function, Fast>(),
      lambda_kernel<Function, General>(),
  };

  HostLoop loop = nullptr;
  if constexpr (WEFT_IS_OPAQUE_ON_HOST(Function)) {
    loop = HostLoops<Body>::baseline;
  } else {
    loop = HostLoops<Body>::best();
  }
  return {Body::Results::size,
          Body::Parameters::size,
          Indexed,
          {loop, DenseBlocks<Body>::dtypes},
          rows,
          tile_kernels<Function, Fast, General>()};
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
