// The CPU reduction: loops over arrays of accumulators, which the compiler vectorises. The library
// chooses their order, and brings operands into dense blocks of the reducer's own types.
#pragma once

#include "weft/device/memory/dense_blocks.hpp"
#include "weft/device/reduce/reducer.hpp"

namespace weft::detail {

/// What the library must know of a reducer, which for source text only its compiler can tell.
struct ReducerFacts {
  int accumulator_bytes;
  bool needs_elements;
};

/// Each loop first takes the reducer's address. `blocks` lists the outputs, then the parameters.
struct HostReducer {
  void (*reset)(const void*, void* totals, i64 count);
  /// Element i goes into total i % `lanes`.
  void (*fold)(const void*, void* totals, i64 lanes, void* const* blocks, i64 count);
  void (*merge)(const void*, void* totals, const void* others, i64 count);
  /// This loop reads only the first element of a scalar's block.
  void (*finish)(const void*, const void* totals, i64 reduced, void* const* blocks, i64 count);
  const DType* dtypes;
  int blocks;
  ReducerFacts facts;
};

template <class Body, class = IndicesUpTo<Body::Results::size>,
          class = IndicesUpTo<Body::Parameters::size>, class = typename Body::FinishInputs>
class ReduceLoops;

template <class Body, int... Output, int... Input, int... Scalar>
class ReduceLoops<Body, Indices<Output...>, Indices<Input...>, Indices<Scalar...>> {
  using Total = typename Body::Total;
  using Blocks = DenseBlocks<Body>;

 public:
  struct Fold {
    __attribute__((always_inline)) static void run(const void* reducer, void* totals, i64 lanes,
                                                   [[maybe_unused]] void* const* blocks,
                                                   i64 count) {
      const Body body(reducer);
      for (i64 first = 0; first < count; first += lanes) {
        fold_lanes(body, count - first < lanes ? count - first : lanes, static_cast<Total*>(totals),
                   (Blocks::template input<Input>(blocks) + first)...);
      }
    }
  };

  struct Merge {
    __attribute__((always_inline)) static void run(const void* reducer, void* totals,
                                                   const void* others, i64 count) {
      merge_lanes(Body(reducer), count, static_cast<Total*>(totals),
                  static_cast<const Total*>(others));
    }
  };

  static constexpr HostReducer with(decltype(HostReducer::fold) fold,
                                    decltype(HostReducer::merge) merge) {
    return {reset,
            fold,
            merge,
            finish,
            Blocks::dtypes,
            sizeof...(Output) + sizeof...(Input),
            {sizeof(Total), Body::needs_elements}};
  }

 private:
  static void reset(const void* reducer, void* totals, i64 count) {
    const Total identity = Body(reducer).identity();
    for (i64 i = 0; i < count; ++i) {
      __builtin_memcpy(static_cast<void*>(static_cast<Total*>(totals) + i), &identity,
                       sizeof(Total));
    }
  }

  __attribute__((always_inline)) static void fold_lanes(
      const Body& body, i64 count, Total* __restrict__ totals,
      const typename Blocks::template Stored<Input>* __restrict__... inputs) {
    for (i64 i = 0; i < count; ++i) {
      totals[i] = body.combine(totals[i], body.map(Blocks::template read<Input>(inputs + i)...));
    }
  }

  __attribute__((always_inline)) static void merge_lanes(const Body& body, i64 count,
                                                         Total* __restrict__ totals,
                                                         const Total* __restrict__ others) {
    for (i64 i = 0; i < count; ++i) {
      totals[i] = body.combine(totals[i], others[i]);
    }
  }

  static void finish(const void* reducer, const void* totals, i64 reduced, void* const* blocks,
                     i64 count) {
    const Body body(reducer);
    for (i64 i = 0; i < count; ++i) {
      const auto result =
          body.finish(static_cast<const Total*>(totals)[i], reduced,
                      Blocks::template read<Scalar>(Blocks::template input<Scalar>(blocks))...);
      (write_components(Blocks::template output<Output>(blocks) + i, weft::get<Output>(result)),
       ...);
    }
  }
};

}  // namespace weft::detail
