// The CPU map: a loop over adjacent elements of the function's own types, which the compiler
// vectorises. The library brings operands of any other layout or dtype into that form.
#pragma once

#include "weft/device/memory/dense_blocks.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft::detail {

/// `blocks` points to the outputs' elements, then the inputs'. No output shares a byte with
/// another block.
using HostLoop = void (*)(const void* function, void* const* blocks, i64 count);

struct HostKernel {
  HostLoop loop;
  /// The element type of each block.
  const DType* dtypes;
};

/// `Body` is as for MapKernel.
template <class Body, class = IndicesUpTo<Body::Results::size>,
          class = IndicesUpTo<Body::Parameters::size>>
class MapLoop;

template <class Body, int... Output, int... Input>
class MapLoop<Body, Indices<Output...>, Indices<Input...>> {
  using Blocks = DenseBlocks<Body>;

 public:
  __attribute__((always_inline)) static void run(const Body& body, void* const* blocks, i64 count) {
    loop(body, count, Blocks::template output<Output>(blocks)...,
         Blocks::template input<Input>(blocks)...);
  }

 private:
  __attribute__((always_inline)) static void loop(
      const Body& body, i64 count,
      typename Blocks::template Result<Output>* __restrict__... outputs,
      const typename Blocks::template Stored<Input>* __restrict__... inputs) {
    for (i64 i = 0; i < count; ++i) {
      const auto result = body(Blocks::template read<Input>(inputs + i)...);
      (write_components(outputs + i, weft::get<Output>(result)), ...);
    }
  }
};

}  // namespace weft::detail
