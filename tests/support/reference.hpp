// A scalar reference for every dtype that shares no code with weft. It works in long double, which
// holds every value of every dtype exactly, and rounds to the narrow floats by searching a table.
#pragma once

#include <complex>
#include <cstddef>
#include <ostream>
#include <random>
#include <vector>

#include "weft/weft.hpp"

namespace weft {
/// Prints a dtype's name in GoogleTest's messages.
std::ostream& operator<<(std::ostream& stream, DType dtype);
}  // namespace weft

namespace test {

using Real = long double;
using Number = std::complex<Real>;
using Random = std::mt19937_64;

const std::vector<weft::DType>& all_dtypes();
/// An element of 4 bits has a byte to itself here, as in an array of its C++ type.
int bytes_of(weft::DType dtype);
/// In bits.
int width_of(weft::DType dtype);
bool is_complex(weft::DType dtype);
bool is_integer(weft::DType dtype);

Number read_element(weft::DType dtype, const std::byte* element);
/// Stores a floating-point value by the rules in docs/semantics.md.
void write_element(weft::DType dtype, Number value, std::byte* element);

/// Writes a value that `dtype` has. Unlike a store, that keeps an infinity of e5m2.
void write_exactly(weft::DType dtype, Number value, std::byte* element);

/// What `value`, of dtype `from`, becomes when it is converted to `to`.
Number convert(Number value, weft::DType from, weft::DType to);

/// Equal, with the same signs of zero, or both NaN.
bool identical(Number a, Number b);

/// Every finite value of a narrow float that is not negative, in rising order.
const std::vector<Real>& finite_values(weft::DType dtype);

}  // namespace test
