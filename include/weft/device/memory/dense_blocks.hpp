// The arrays that a CPU loop works on: adjacent elements of the function's own types.
#pragma once

#include "weft/device/numbers/cast.hpp"

namespace weft::detail {

// These two copy a class type as plain numbers, because g++ does not vectorise a structure's copy.
template <class T>
__attribute__((always_inline)) inline T read_components(const T* from) {
  if constexpr (is_complex<T>) {
    const auto* components = reinterpret_cast<const typename T::value_type*>(from);
    return T(read_components(components), read_components(components + 1));
  } else if constexpr (is_storage<T>) {
    return T::from_bits(from->bits());
  } else {
    return *from;
  }
}

template <class T>
__attribute__((always_inline)) inline void write_components(T* to, const T& value) {
  if constexpr (is_complex<T>) {
    auto* components = reinterpret_cast<typename T::value_type*>(to);
    write_components(components, value.real());
    write_components(components + 1, value.imag());
  } else if constexpr (is_storage<T>) {
    *reinterpret_cast<typename T::Bits*>(to) = value.bits();
  } else {
    *to = value;
  }
}

/// `blocks` points to the outputs' elements, then the parameters'.
template <class Body, class Results = typename Body::Results,
          class Parameters = typename Body::Parameters>
class DenseBlocks;

template <class Body, class... Results, class... Parameters>
class DenseBlocks<Body, List<Results...>, List<Parameters...>> {
  template <int Input>
  using Parameter = At<Input, List<Parameters...>>;

 public:
  static constexpr DType dtypes[sizeof...(Results) + sizeof...(Parameters)] = {
      dtype_of<Results>..., dtype_of<Parameters>...};

  template <int Output>
  using Result = At<Output, List<Results...>>;
  template <int Input>
  using Stored = InMemory<Parameter<Input>>;

  template <int Output>
  __attribute__((always_inline)) static Result<Output>* output(void* const* blocks) {
    return static_cast<Result<Output>*>(blocks[Output]);
  }

  template <int Input>
  __attribute__((always_inline)) static const Stored<Input>* input(void* const* blocks) {
    return static_cast<const Stored<Input>*>(blocks[sizeof...(Results) + Input]);
  }

  template <int Input>
  __attribute__((always_inline)) static Parameter<Input> read(const Stored<Input>* from) {
    return from_memory<Parameter<Input>>(read_components(from));
  }
};

}  // namespace weft::detail
