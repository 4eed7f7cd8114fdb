#include "tests/support/reference.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <map>

std::ostream& weft::operator<<(std::ostream& stream, DType dtype) {
  return stream << name_of(dtype);
}

namespace test {
namespace {

using weft::DType;
using enum weft::DType;

static_assert(std::numeric_limits<Real>::digits >= 64);
constexpr Real infinity = std::numeric_limits<Real>::infinity();
constexpr Real not_a_number = std::numeric_limits<Real>::quiet_NaN();

enum class Specials : std::uint8_t { ieee, top_is_nan, negative_zero_is_nan, none };

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  std::uint64_t sign() const { return std::uint64_t{1} << (exponent_bits + mantissa_bits); }
};

const std::map<DType, Format>& narrow_formats() {
  static const std::map<DType, Format> formats = {
      {f16, {5, 10, 15, Specials::ieee}},
      {bf16, {8, 7, 127, Specials::ieee}},
      {e4m3fn, {4, 3, 7, Specials::top_is_nan}},
      {e5m2, {5, 2, 15, Specials::ieee}},
      {e4m3fnuz, {4, 3, 8, Specials::negative_zero_is_nan}},
      {e5m2fnuz, {5, 2, 16, Specials::negative_zero_is_nan}},
      {e2m1, {2, 1, 1, Specials::none}},
  };
  return formats;
}

Real decode(const Format& format, std::uint64_t bits) {
  const std::uint64_t magnitude = bits % format.sign();
  const std::uint64_t one = std::uint64_t{1} << format.mantissa_bits;
  const auto exponent = static_cast<int>(magnitude / one);
  Real value = std::ldexp(static_cast<Real>((magnitude % one) + (exponent == 0 ? 0 : one)),
                          std::max(exponent, 1) - format.bias - format.mantissa_bits);
  if (format.specials == Specials::ieee && exponent == (1 << format.exponent_bits) - 1) {
    value = magnitude % one == 0 ? infinity : not_a_number;
  }
  if ((format.specials == Specials::top_is_nan && magnitude == format.sign() - 1) ||
      (format.specials == Specials::negative_zero_is_nan && bits == format.sign())) {
    value = not_a_number;
  }
  return bits >= format.sign() ? -value : value;
}

std::uint64_t encode(DType dtype, Real value) {
  const Format& format = narrow_formats().at(dtype);
  const bool has_negative_zero = format.specials != Specials::negative_zero_is_nan;
  if (std::isnan(value) && format.specials == Specials::none) {
    return 0;
  }
  if (std::isnan(value)) {
    return has_negative_zero ? format.sign() - 1 : format.sign();
  }
  // A value's place in the table is its bits, and the place after the last is infinity's.
  const std::vector<Real>& table = finite_values(dtype);
  const Real magnitude = std::fabs(value);
  std::size_t place = std::upper_bound(table.begin(), table.end(), magnitude) - table.begin() - 1;
  const Real next =
      place + 1 < table.size() ? table[place + 1] : (2 * table[place]) - table[place - 1];
  const Real middle = (table[place] + next) / 2;
  place += magnitude > middle || (magnitude == middle && place % 2 == 1) ? 1 : 0;
  if (bytes_of(dtype) == 1) {
    place = std::min(place, table.size() - 1);
  }
  return place + (std::signbit(value) && (has_negative_zero || place != 0) ? format.sign() : 0);
}

/// Rounds to the nearest power of two, and a tie upwards. Only the least is a subnormal float, and
/// whatever is above it rounds up.
std::uint64_t encode_e8m0(Real value) {
  constexpr int not_a_power = 255;
  if (!(value >= 0) || std::isinf(value)) {
    return not_a_power;
  }
  return value <= 0x1p-127L ? 0 : std::clamp(std::ilogb(value / 0.75L) + 127, 1, not_a_power);
}

DType part_type(DType dtype) {
  static const std::map<DType, DType> parts = {{c32, f16}, {c64, f32}, {c128, f64}};
  return is_complex(dtype) ? parts.at(dtype) : dtype;
}

bool is_signed_integer(DType dtype) {
  return dtype == i4 || dtype == i8 || dtype == i16 || dtype == i32 || dtype == i64;
}

Real integer_span(DType dtype) {
  return std::ldexp(1.L, width_of(dtype));
}

Real lowest_integer(DType dtype) {
  return is_signed_integer(dtype) ? -integer_span(dtype) / 2 : 0;
}

std::uint64_t twos_complement(Real integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

Real read_real(DType dtype, const void* element) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, bytes_of(dtype));
  bits = width_of(dtype) == 4 ? bits % 16 : bits;
  if (dtype == e8m0) {
    return bits == 255 ? not_a_number : std::ldexp(1.L, static_cast<int>(bits) - 127);
  }
  if (dtype == boolean) {
    return bits == 0 ? 0 : 1;
  }
  if (is_integer(dtype)) {
    const auto value = static_cast<Real>(bits);
    return is_signed_integer(dtype) && value >= integer_span(dtype) / 2
               ? value - integer_span(dtype)
               : value;
  }
  if (dtype == f32) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  return dtype == f64 ? std::bit_cast<double>(bits) : decode(narrow_formats().at(dtype), bits);
}

std::uint64_t code_of(DType dtype, Real value) {
  if (dtype == e8m0) {
    return encode_e8m0(value);
  }
  if (dtype == boolean) {
    return value == 0 ? 0 : 1;
  }
  if (is_integer(dtype)) {
    const Real lowest = lowest_integer(dtype);
    return std::isnan(value) ? 0
                             : twos_complement(std::clamp(std::trunc(value), lowest,
                                                          lowest + (integer_span(dtype) - 1)));
  }
  if (dtype == f32) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  return dtype == f64 ? std::bit_cast<std::uint64_t>(static_cast<double>(value))
                      : encode(dtype, value);
}

}  // namespace

const std::vector<DType>& all_dtypes() {
  static const std::vector<DType> dtypes = {
      boolean, i8,  i16, i32,  i64,    u8,   u16,      u32,      u64,  f16,  bf16, f32,
      f64,     c32, c64, c128, e4m3fn, e5m2, e4m3fnuz, e5m2fnuz, e2m1, e8m0, i4,   u4};
  return dtypes;
}

int bytes_of(DType dtype) {
  static const std::map<DType, int> wide = {{i16, 2}, {u16, 2}, {f16, 2},  {bf16, 2}, {i32, 4},
                                            {u32, 4}, {f32, 4}, {c32, 4},  {i64, 8},  {u64, 8},
                                            {f64, 8}, {c64, 8}, {c128, 16}};
  return wide.contains(dtype) ? wide.at(dtype) : 1;
}

int width_of(DType dtype) {
  return dtype == e2m1 || dtype == i4 || dtype == u4 ? 4 : 8 * bytes_of(dtype);
}

bool is_complex(DType dtype) {
  return dtype == c32 || dtype == c64 || dtype == c128;
}

bool is_integer(DType dtype) {
  return is_signed_integer(dtype) || dtype == u4 || dtype == u8 || dtype == u16 || dtype == u32 ||
         dtype == u64;
}

Number read_element(DType dtype, const std::byte* element) {
  const DType part = part_type(dtype);
  return {read_real(part, element),
          is_complex(dtype) ? read_real(part, element + bytes_of(part)) : 0};
}

void write_element(DType dtype, Number value, std::byte* element) {
  const DType part = part_type(dtype);
  const std::uint64_t real = code_of(part, value.real()) & (width_of(part) == 4 ? 15 : ~0ULL);
  std::memcpy(element, &real, bytes_of(part));
  if (is_complex(dtype)) {
    const std::uint64_t imag = code_of(part, value.imag());
    std::memcpy(element + bytes_of(part), &imag, bytes_of(part));
  }
}

void write_exactly(DType dtype, Number value, std::byte* element) {
  write_element(dtype, value, element);
  if (dtype == e5m2 && std::isinf(value.real())) {
    *element = value.real() < 0 ? std::byte{0xfc} : std::byte{0x7c};
  }
}

Number convert(Number value, DType from, DType to) {
  if (from == to) {
    return value;
  }
  if (is_integer(from) && is_integer(to)) {
    const std::uint64_t bits = twos_complement(value.real());
    return read_real(to, &bits);
  }
  std::array<std::byte, 16> element{};
  write_element(to, value, element.data());
  return read_element(to, element.data());
}

bool identical(Number a, Number b) {
  const auto same = [](Real x, Real y) {
    return (std::isnan(x) && std::isnan(y)) || (x == y && std::signbit(x) == std::signbit(y));
  };
  return same(a.real(), b.real()) && same(a.imag(), b.imag());
}

const std::vector<Real>& finite_values(DType dtype) {
  static const auto tables = [] {
    std::map<DType, std::vector<Real>> all;
    for (const auto& [type, format] : narrow_formats()) {
      for (std::uint64_t bits = 0; bits < format.sign() && std::isfinite(decode(format, bits));
           ++bits) {
        all[type].push_back(decode(format, bits));
      }
    }
    for (int exponent = -127; exponent <= 127; ++exponent) {
      all[e8m0].push_back(std::ldexp(1.L, exponent));
    }
    return all;
  }();
  return tables.at(dtype);
}

}  // namespace test
