// The dtypes as a host program sees them: with names, and with other libraries' types.
#pragma once

#include <complex>
#include <cstddef>
#include <string_view>
#include <tuple>

#include "weft/backends/foreign_types.inl"
#include "weft/device/numbers/dtype.hpp"
#include "weft/device/vendors/tuple.hpp"

namespace weft {

/// Returns the enumerator's name, such as "bf16".
std::string_view name_of(DType dtype);

}  // namespace weft

// These let structured bindings unpack a weft::tuple.
template <class... Types>
struct std::tuple_size<weft::tuple<Types...>>
    : std::integral_constant<std::size_t, sizeof...(Types)> {};
template <std::size_t Index, class... Types>
struct std::tuple_element<Index, weft::tuple<Types...>>
    : std::tuple_element<Index, std::tuple<Types...>> {};
