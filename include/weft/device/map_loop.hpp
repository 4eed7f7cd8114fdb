// The CPU map: a loop over adjacent elements of the function's own types, which the compiler
// vectorises. The library brings operands of any other layout or dtype into that form.
#pragma once

#include "weft/device/cast.hpp"
#include "weft/device/tuple.hpp"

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
  template <int Index>
  using Result = At<Index, typename Body::Results>;
  template <int Index>
  using Parameter = At<Index, typename Body::Parameters>;

 public:
  static constexpr DType dtypes[sizeof...(Output) + sizeof...(Input)] = {
      dtype_of<Result<Output>>..., dtype_of<Parameter<Input>>...};

  __attribute__((always_inline)) static void run(const Body& body, void* const* blocks, i64 count) {
    loop(body, count, static_cast<Result<Output>*>(blocks[Output])...,
         static_cast<const InMemory<Parameter<Input>>*>(blocks[sizeof...(Output) + Input])...);
  }

 private:
  __attribute__((always_inline)) static void loop(
      const Body& body, i64 count, Result<Output>* __restrict__... outputs,
      const InMemory<Parameter<Input>>* __restrict__... inputs) {
    for (i64 i = 0; i < count; ++i) {
      const auto result = body(from_memory<Parameter<Input>>(read(inputs + i))...);
      (write(outputs + i, weft::get<Output>(result)), ...);
    }
  }

  // Class types go as their plain parts: g++ does not vectorise the copy of a structure.
  template <class T>
  __attribute__((always_inline)) static T read(const T* from) {
    if constexpr (is_complex<T>) {
      const auto* parts = reinterpret_cast<const typename T::value_type*>(from);
      return T(read(parts), read(parts + 1));
    } else if constexpr (is_small_float<T>) {
      return T::from_bits(from->bits());
    } else {
      return *from;
    }
  }

  template <class T>
  __attribute__((always_inline)) static void write(T* to, const T& value) {
    if constexpr (is_complex<T>) {
      auto* parts = reinterpret_cast<typename T::value_type*>(to);
      write(parts, value.real());
      write(parts + 1, value.imag());
    } else if constexpr (is_small_float<T>) {
      *reinterpret_cast<typename T::Bits*>(to) = value.bits();
    } else {
      *to = value;
    }
  }
};

}  // namespace weft::detail
