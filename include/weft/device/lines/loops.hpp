// The CPU's loops for the families that work along lines. They take arrays of totals, and dense
// blocks of the body's own types.
#pragma once

#include "weft/device/lines/adding.hpp"
#include "weft/device/reduce/loops.hpp"

namespace weft::detail {

/// Each loop first takes the reducer's address. `blocks` lists the outputs, then the parameters.
struct HostLines {
  void (*reset)(const void*, void* totals, i64 count);
  void (*map)(const void*, void* totals, void* const* blocks, i64 count);
  /// Combines total i - `lanes` into each total i after the first `lanes`, in order.
  void (*run_on)(const void*, void* totals, i64 lanes, i64 count);
  /// Combines `earlier[i % lanes]` into the front of each total i.
  void (*prepend)(const void*, void* totals, const void* earlier, i64 lanes, i64 count);
  void (*finish)(const void*, const void* totals, const i64* counts, void* const* blocks,
                 i64 count);
  const DType* dtypes;
  int parameters;
  /// A bit for each parameter that `map` takes, and for each that `finish` takes.
  u64 map_inputs;
  u64 finish_inputs;
  ReducerFacts facts;
};

template <class Body, class = IndicesUpTo<Body::Results::size>, class = typename Body::MapInputs,
          class = typename Body::FinishInputs>
class LineLoops;

template <class Body, int... Output, int... Mapped, int... Finished>
class LineLoops<Body, Indices<Output...>, Indices<Mapped...>, Indices<Finished...>> {
  using Total = typename Body::Total;
  using Blocks = DenseBlocks<Body>;

  template <int Input>
  static auto read(void* const* blocks, i64 i) {
    return Blocks::template read<Input>(Blocks::template input<Input>(blocks) + i);
  }

  static void put(void* totals, i64 i, const Total& total) {
    __builtin_memcpy(static_cast<void*>(static_cast<Total*>(totals) + i), &total, sizeof(Total));
  }

  static void reset(const void* reducer, void* totals, i64 count) {
    for (i64 i = 0; i < count; ++i) {
      put(totals, i, Body(reducer).identity());
    }
  }

  __attribute__((flatten)) static void map(const void* reducer, void* __restrict__ totals,
                                           [[maybe_unused]] void* const* blocks, i64 count) {
    const Body body(reducer);
    for (i64 i = 0; i < count; ++i) {
      put(totals, i, body.map(read<Mapped>(blocks, i)...));
    }
  }

  static void run_on(const void* reducer, void* totals, i64 lanes, i64 count) {
    const Body body(reducer);
    auto* const own = static_cast<Total*>(totals);
    if (lanes == 1) {
      // A total that stays in a register spares each step a trip through memory.
      Total running = own[0];
      for (i64 i = 1; i < count; ++i) {
        own[i] = running = body.combine(running, own[i]);
      }
      return;
    }
    for (i64 i = lanes; i < count; ++i) {
      own[i] = body.combine(own[i - lanes], own[i]);
    }
  }

  static void prepend(const void* reducer, void* __restrict__ totals,
                      const void* __restrict__ earlier, i64 lanes, i64 count) {
    const Body body(reducer);
    auto* const own = static_cast<Total*>(totals);
    const auto* const front = static_cast<const Total*>(earlier);
    for (i64 i = 0; i < count && lanes == 1; ++i) {
      own[i] = body.combine(front[0], own[i]);
    }
    for (i64 first = 0; first < count && lanes != 1; first += lanes) {
      for (i64 lane = 0; lane < lanes; ++lane) {
        own[first + lane] = body.combine(front[lane], own[first + lane]);
      }
    }
  }

  __attribute__((flatten)) static void finish(const void* reducer, const void* totals,
                                              const i64* counts, void* const* blocks, i64 count) {
    const Body body(reducer);
    for (i64 i = 0; i < count; ++i) {
      const auto result = body.finish(static_cast<const Total*>(totals)[i], counts[i],
                                      read<Finished>(blocks, i)...);
      (write_components(Blocks::template output<Output>(blocks) + i, weft::get<Output>(result)),
       ...);
    }
  }

 public:
  static constexpr HostLines all = {reset,
                                    map,
                                    run_on,
                                    prepend,
                                    finish,
                                    Blocks::dtypes,
                                    Body::Parameters::size,
                                    (u64{0} | ... | (u64{1} << Mapped)),
                                    (u64{0} | ... | (u64{1} << Finished)),
                                    {sizeof(Total), Body::needs_elements}};
};

}  // namespace weft::detail
