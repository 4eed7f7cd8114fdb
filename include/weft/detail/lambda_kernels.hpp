// Chooses and instantiates the kernels of a lambda. Each one costs the user's build time, so there
// are few, and they take layouts and dtypes as run-time branches.
#pragma once

#include <algorithm>
#include <array>

#include "weft/detail/host_dispatch.hpp"
#include "weft/detail/lambda.hpp"
#include "weft/detail/lambda_body.hpp"
#include "weft/device/lists/table.hpp"
#include "weft/device/map/tile_arguments.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/backends/lambda_launch.inl"
#include "weft/device/lists/map_kernel.hpp"
#include "weft/device/map/tile_kernel.hpp"
#endif

#ifndef WEFT_ARGUMENT_BYTES
#define WEFT_ARGUMENT_BYTES max_argument_bytes
#endif

namespace weft::detail {

/// Says which stored dtypes a prebuilt kernel takes. A thread's stores are fastest when each output
/// takes exactly one wide access, so the fast kernels differ in the size of the outputs.
enum class Coverage : u8 {
  halves,         ///< f16 or bf16 wherever the function has a float, which takes fewest registers.
  named_outputs,  ///< As `fast`, with outputs of the types that the call names.
  half_outputs,   ///< As `fast`, with outputs of f16 or bf16 for a float.
  fast,           ///< Its own types, f16 and bf16 for a float, and the named types.
  general,  ///< Every dtype that converts but for rare ones that are not named, and offsets of 64
            ///< bits.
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
  return set_of(own) | named |
         (coverage == Coverage::general ? convertible & ~rare_dtypes : halves);
}

/// Returns the bytes left for a kernel's first parameter, given that the function is its second.
template <class Function>
constexpr int bytes_beside(int argument_bytes) {
  return argument_bytes - static_cast<int>(sizeof(Function) + alignof(Function));
}

/// Works out a kernel's sizes and dtypes, with no GPU compiler. `Traits` are the operands'.
template <class Function, bool TakesPosition, DTypeSet Named, unsigned Traits, Coverage Covers,
          class Body = LambdaBody<Function>,
          class = IndicesUpTo<Body::Results::size + Body::Parameters::size>>
struct LambdaShape;

template <class Function, bool TakesPosition, DTypeSet Named, unsigned Traits, Coverage Covers,
          class Body, int... Operand>
struct LambdaShape<Function, TakesPosition, Named, Traits, Covers, Body, Indices<Operand...>> {
  static constexpr int outputs = Body::Results::size;
  static constexpr int operands = sizeof...(Operand);
  static constexpr int position = TakesPosition ? outputs : -1;
  static constexpr bool is_general = Covers == Coverage::general;
  /// The fast kernels have room for one index and one count, which takes two selectors.
  static constexpr int selectors =
      is_general ? ((Traits & (has_selectors | may_have_either)) != 0 ? max_selectors : 0)
                 : ((Traits & has_selectors) != 0 ? 3 : 0);

  static constexpr std::array<DTypeSet, operands> dtypes = {
      (Operand == position ? set_of(DType::i64)
                           : stored_dtypes(Covers, DenseBlocks<Body>::dtypes[Operand],
                                           Operand < outputs, Named))...};
  static constexpr std::array<int, operands> element_bytes = {
      (Operand == position ? 0 : widest_element(dtypes[Operand]))...};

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
  /// One input alone does not keep enough bytes in flight, nor do two that wait for a selector.
  static constexpr int unroll =
      !is_general && Body::Parameters::size - (TakesPosition ? 1 : 0) <= (selectors == 0 ? 1 : 2)
          ? 2
          : 1;
  /// Each byte of arguments adds to the cost of a launch, so the rarer ranks are left to `general`.
  static constexpr int rank = std::min(
      rank_capacity(operands + selectors, is_general, sizeof(Function) + alignof(Function)),
      is_general ? max_rank : 6);
  static_assert(rank >= 1,
                "weft: the function's captures do not fit in a kernel's 4,096 bytes of arguments");

  template <int Rank>
  using KernelOfRank = MapShape<vector, unroll, Rank, false, Conditional<is_general, u64, u32>,
                                serves_strided, selectors>;
  template <u32 Accesses>
  using PoliciesFor = List<Conditional<Operand == position, IndexOperand,
                                       RuntimeOperand<dtypes[Operand], is_general, Accesses>>...>;
  using Policies = PoliciesFor<packed_flag | (serves_strided ? row_accesses : unstrided_accesses)>;
  using TilePolicies = PoliciesFor<staged_accesses>;
};

// Without this namespace, link order would decide whether a call in a .cu file gets GPU code.
inline namespace WEFT_COMPILER {

#if WEFT_HAS_GPU_COMPILER
template <class Function, class Kernel>
WEFT_KERNEL(lambda_block_threads)
lambda_map(const WEFT_GRID_CONSTANT typename Kernel::Arguments arguments,
           const WEFT_GRID_CONSTANT Function function) {
  Kernel::run(arguments, LambdaBody<Function>(&function));
}

template <class Function, class Kernel>
WEFT_UNSPILLED_KERNEL(lambda_block_threads)
lambda_unspilled_map(const WEFT_GRID_CONSTANT typename Kernel::Arguments arguments,
                     const WEFT_GRID_CONSTANT Function function) {
  Kernel::run(arguments, LambdaBody<Function>(&function));
}

template <class Function, class Kernel, bool MaySpill = true>
const char* launch_lambda_map(Grid grid, void* stream, void** parameters) {
  if constexpr (MaySpill) {
    return launch_with_user_runtime(&lambda_map<Function, Kernel>, grid, stream, parameters);
  } else {
    return launch_with_user_runtime(&lambda_unspilled_map<Function, Kernel>, grid, stream,
                                    parameters);
  }
}
#endif

enum class Traversal : u8 { rows, tiles, lists };

template <class Function, class Shape, Traversal How>
constexpr PrebuiltKernel prebuilt() {
  constexpr int rank = How == Traversal::lists ? 1 : Shape::rank;
  constexpr int list_bytes =
      How == Traversal::lists ? bytes_beside<Function>(WEFT_ARGUMENT_BYTES) : 0;
  GpuLauncher launch = nullptr;
#if WEFT_HAS_GPU_COMPILER
  using Body = LambdaBody<Function>;
  using Fixed = typename Shape::template KernelOfRank<rank>;
  if constexpr (How == Traversal::rows) {
    launch = launch_lambda_map<Function, MapKernel<Body, Fixed, typename Shape::Policies>>;
  } else if constexpr (How == Traversal::tiles) {
    // With more than four operands, a third block fits a multiprocessor only by spilling.
    constexpr bool may_spill = Shape::is_general || Shape::TilePolicies::size <= 4;
    launch = launch_lambda_map<Function, TileKernel<Body, typename Shape::TilePolicies>, may_spill>;
  } else {
    launch = launch_lambda_map<Function,
                               ListMapKernel<Body, Fixed, typename Shape::Policies, list_bytes>>;
  }
#endif
  return {Shape::vector,
          Shape::unroll,
          rank,
          Shape::is_general,
          Shape::serves_strided,
          Shape::dtypes.data(),
          launch,
          Shape::selectors,
          list_bytes};
}

template <class Function, bool TakesPosition, DTypeSet Named, unsigned Traits>
class LambdaKernels {
  template <Traversal How, Coverage... Covers>
  static std::span<const PrebuiltKernel> covering() {
    static constexpr std::array kernels = {
        prebuilt<Function, LambdaShape<Function, TakesPosition, Named, Traits, Covers>, How>()...};
    return kernels;
  }

  /// Coverages that give the same kernel share one instantiation.
  template <Traversal How>
  static std::span<const PrebuiltKernel> all() {
    return covering<How, Coverage::halves,
                    Named == 0 ? Coverage::half_outputs : Coverage::named_outputs,
                    Coverage::half_outputs, Coverage::fast, Coverage::general>();
  }

  using General = LambdaShape<Function, TakesPosition, Named, Traits, Coverage::general>;

 public:
  static std::span<const PrebuiltKernel> rows() { return all<Traversal::rows>(); }

  static std::span<const PrebuiltKernel> tiles() {
    if constexpr ((Traits & has_selectors) == 0 && int{sizeof(TileArguments<General::operands>)} <=
                                                       bytes_beside<Function>(max_argument_bytes)) {
      return covering<Traversal::tiles, Coverage::fast, Coverage::general>();
    } else {
      return {};
    }
  }

  static std::span<const PrebuiltKernel> lists() {
    using Common = MapArguments<u64, General::operands + General::selectors, 1>;
    constexpr int words = table_words(bytes_beside<Function>(WEFT_ARGUMENT_BYTES), sizeof(Common));
    if constexpr ((Traits & (has_lists | may_have_either)) == 0 || words <= General::operands) {
      return {};
    } else if constexpr ((Traits & has_lists) != 0) {
      return all<Traversal::lists>();
    } else {
      return covering<Traversal::lists, Coverage::general>();
    }
  }
};

template <class Function, bool TakesPosition, unsigned Traits, class... Stored>
Lambda describe_lambda() {
  static_assert(HasOneSignature<Function>,
                "weft: the function must be a lambda or functor whose parameters have stated "
                "types, not auto");
  using Body = LambdaBody<Function>;
  static_assert(!TakesPosition || Body::Parameters::size > 0,
                "weft: map_indexed passes the index as the function's first parameter");
  static_assert(
      Body::Results::size + Body::Parameters::size - (TakesPosition ? 1 : 0) <= max_operands,
      "weft: a map takes at most 32 operands");

  using Kernels = LambdaKernels<Function, TakesPosition, set_of(dtype_of<Stored>...), Traits>;
  HostLoop loop = nullptr;
  if constexpr (WEFT_IS_OPAQUE_ON_HOST(Function)) {
    loop = HostLoops<Body>::baseline;
  } else {
    loop = HostLoops<Body>::best();
  }
  return {Body::Results::size,
          Body::Parameters::size,
          Body::kinds,
          TakesPosition,
          {loop, DenseBlocks<Body>::dtypes},
          Kernels::rows(),
          Kernels::tiles(),
          Kernels::lists()};
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
