// Chooses and instantiates the kernels of a lambda. Each one costs the user's build time, so there
// are few, and they take layouts and dtypes as run-time branches.
#pragma once

#include <algorithm>
#include <array>

#include "weft/detail/host_dispatch.hpp"
#include "weft/detail/lambda.hpp"
#include "weft/detail/lambda_body.hpp"

#if WEFT_HAS_GPU_COMPILER
#include "weft/backends/lambda_launch.hpp"
#include "weft/device/map_kernel.hpp"
#endif

namespace weft::detail {

enum class Coverage : u8 {
  own,      ///< The function's own types.
  halves,   ///< f16 or bf16 wherever it has a float.
  mixed,    ///< Any mix of those, and of the types that the call names.
  general,  ///< Every dtype that converts.
};

constexpr DTypeSet stored_dtypes(Coverage coverage, DType own, bool is_output, DTypeSet named) {
  constexpr DTypeSet halves = set_of(DType::f16, DType::bf16);
  DTypeSet convertible = all_dtypes;
  if (is_output == (kind_of(own) == Kind::complex)) {
    convertible = is_output ? complex_dtypes : all_dtypes & ~complex_dtypes;
  }
  switch (coverage) {
    case Coverage::own:
      return set_of(own);
    case Coverage::halves:
      return own == DType::f32 ? halves : set_of(own);
    case Coverage::mixed:
      return set_of(own) | (own == DType::f32 ? halves : 0) | (named & convertible);
    default:
      return convertible;
  }
}

constexpr int narrowest_element(DTypeSet set) {
  int narrowest = widest_access;
  for (; set != 0; set &= set - 1) {
    narrowest = std::min(narrowest, size_of(first_of(set)));
  }
  return narrowest;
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
      (Operand == index
           ? set_of(DType::i64)
           : stored_dtypes(Covers, MapLoop<Body>::dtypes[Operand], Operand < outputs, Named))...};

  static constexpr int choose_vector() {
    const DTypeSet stored = ((Operand == index ? 0 : dtypes[Operand]) | ...);
    const int slot_bytes = ((Operand == index ? 0 : widest_element(dtypes[Operand])) + ...);
    int elements = is_general ? 4 : widest_access / narrowest_element(stored);
    // Past these, a slot takes so many registers that too few threads stay resident.
    while (elements > 1 && (elements * widest_element(stored) > (is_general ? 32 : 64) || elements * slot_bytes > 256)) {
      elements /= 2;
    }
    return elements;
  }

  static constexpr int vector = choose_vector();
  static constexpr int input_bytes =
      vector * ((Operand < outputs || Operand == index ? 0 : widest_element(dtypes[Operand])) + ...);
#ifndef WEFT_X_BYTES
#define WEFT_X_BYTES 32
#endif
  static constexpr int unroll = !is_general && input_bytes < WEFT_X_BYTES ? 2 : 1;
  static constexpr int rank = rank_capacity(operands, sizeof(Function) + alignof(Function));
  static_assert(rank >= 1, "weft: the function's captures do not fit in a kernel's 4,096 bytes of arguments");

  using Policies = List<Conditional<Operand == index, IndexOperand, RuntimeOperand<dtypes[Operand], is_general>>...>;
};

// Without this, link order would decide whether a call in a .cu file gets GPU code.
inline namespace WEFT_COMPILER {

#if WEFT_HAS_GPU_COMPILER
template <class Function, class Shape, class Policies>
WEFT_KERNEL(lambda_block_threads)
lambda_map(const WEFT_GRID_CONSTANT MapArguments<Policies::size, Shape::rank> arguments,
           const WEFT_GRID_CONSTANT Function function) {
  MapKernel<LambdaBody<Function>, Shape, Policies>::run(arguments, LambdaBody<Function>(&function));
}

template <class Function, class Shape, class Policies>
const char* launch_lambda_map(Grid grid, void* stream, void** parameters) {
  return launch_with_user_runtime(reinterpret_cast<const void*>(&lambda_map<Function, Shape, Policies>),
                                  grid, stream, parameters);
}
#endif

template <class Function, class Shape>
constexpr LambdaKernel lambda_kernel() {
  GpuLauncher launch = nullptr;
#if WEFT_HAS_GPU_COMPILER
  launch = launch_lambda_map<Function, MapShape<Shape::vector, Shape::unroll, Shape::rank, false, u64>,
                             typename Shape::Policies>;
#endif
  return {Shape::vector, Shape::unroll, Shape::rank, Shape::is_general, Shape::dtypes.data(), launch};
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
  static constexpr std::array gpu = {
#ifdef WEFT_X_OWN
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::own>>(),
#endif
#ifdef WEFT_X_HALVES
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::halves>>(),
#endif
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::mixed>>(),
#ifndef WEFT_X_NO_GENERAL
      lambda_kernel<Function, LambdaShape<Function, Indexed, named, Coverage::general>>(),
#endif
  };

  HostLoop loop = nullptr;
  if constexpr (WEFT_IS_OPAQUE_ON_HOST(Function)) {
    loop = HostLoops<Body>::baseline;
  } else {
    loop = HostLoops<Body>::best();
  }
  return {Body::Results::size, Body::Parameters::size, Indexed, {loop, MapLoop<Body>::dtypes}, gpu};
}

}  // namespace WEFT_COMPILER
}  // namespace weft::detail
