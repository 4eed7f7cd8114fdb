// Loads and stores convert exactly as the reference does, on vector paths and on scalar ones.
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::out;
using weft::View;
using enum weft::DType;

constexpr Real infinity = std::numeric_limits<Real>::infinity();
constexpr Real nan = std::numeric_limits<Real>::quiet_NaN();
constexpr std::array narrow_floats = {f16, bf16, e4m3fn, e5m2, e4m3fnuz, e5m2fnuz, e2m1, e8m0};

class Conversions : public DeviceTest {
 protected:
  /// Copies `x` to a new output of `dtype` with `form`, which computes in `through`.
  void expect_copy(Arena& arena, const Form& form, const View& x, DType through,
                   DType dtype) const {
    std::vector<Number> values = arena.initial(x);
    for (Number& value : values) {
      value = convert(convert(value, x.dtype(), through), through, dtype);
    }
    const View y = arena.allocate(dtype, {x.shape()});
    form.run(stream(), out(y), in(x));
    arena.expect(y, values);
  }

  std::vector<Number> stored_as(DType dtype, const std::vector<Number>& singles,
                                const Form& form) const {
    Arena arena(device());
    const View y = arena.allocate(dtype, {{singles.size()}});
    form.run(stream(), out(y), in(arena.with_values(f32, singles)));
    return arena.current(y);
  }
};

WEFT_ON_EACH_DEVICE(Conversions);

/// Values at and beside the limits of each type, and where rounding twice would show.
std::vector<Number> awkward_values() {
  std::vector<Number> values = {nan};
  const auto add = [&](Real value) {
    values.insert(values.end(), {Number(value, -value / 3), Number(-value, 0)});
  };
  for (const Real value : {0.L, 0.4L, 0.5L, 1.L, 2.5L, 3.L, 448.L, 464.L, 465.L, 65504.L, 65520.L,
                           3e9L, 1e-40L, 1e39L, 1e-310L, infinity}) {
    add(value);
  }
  for (const int power : {7, 8, 15, 16, 24, 31, 32, 53, 54, 62, 63, 64}) {
    const Real edge = std::ldexp(1.L, power);
    for (const Real value : {edge - 1, edge, edge + 1, edge + (edge / 256) + 1,
                             edge + (3 * edge / 256) - 1, edge + (edge / 0x1p24L) + 1}) {
      add(value);
    }
  }
  return values;
}

/// Each tie between neighbours in `dtype`, and the numbers of `Wide` on either side of it.
template <class Wide>
std::vector<Number> around_each_tie(DType dtype) {
  std::vector<Real> table = finite_values(dtype);
  table.push_back((2 * table.back()) - table[table.size() - 2]);
  std::vector<Number> values;
  for (std::size_t i = 1; i < table.size(); ++i) {
    const auto tie = static_cast<Wide>((table[i - 1] + table[i]) / 2 * (i % 3 == 0 ? -1 : 1));
    values.insert(values.end(), {std::nextafter(tie, Wide{0}), tie, std::nextafter(tie, 2 * tie)});
  }
  return values;
}

TEST_P(Conversions, EveryDtypeToAndFromALambdasTypes) {
  for (const DType through : {boolean, i32, i64, u8, u64, bf16, f32, f64, c64, c128}) {
    for (const DType other : all_dtypes()) {
      Arena arena(device());
      if (!is_complex(other) || is_complex(through)) {
        expect_copy(arena, copy_lambda(through), arena.with_values(other, awkward_values()),
                    through, through);
      }
      if (!is_complex(through) || is_complex(other)) {
        expect_copy(arena, copy_lambda(through), arena.with_values(through, awkward_values()),
                    through, other);
      }
      ASSERT_TRUE(arena.matches()) << other << " through " << through;
    }
  }
}

TEST_P(Conversions, EveryDtypeToEveryOtherInSourceText) {
  const weft::JitMap spread(
      "spread", "template <class T, class... A> void spread(T x, A&... a) { ((a = x), ...); }");
  for (const DType from : all_dtypes()) {
    Arena arena(device());
    const View x = arena.with_values(from, awkward_values());
    const DType through = weft::detail::compute_dtype(from);
    std::vector<View> outputs;
    for (const DType to : all_dtypes()) {
      if (is_complex(to) || !is_complex(from)) {
        const Form collect{"",
                           [&](const weft::Stream&, const weft::Outputs& y, const weft::Inputs&,
                               const weft::Options&) { outputs.push_back(y[0].view()); },
                           {},
                           {}};
        expect_copy(arena, collect, x, through, to);
      }
    }
    spread(stream(), out(outputs), in(x));
    ASSERT_TRUE(arena.matches()) << "from " << from;
  }
}

TEST_P(Conversions, EveryBitPatternOfEachNarrowFloatWidens) {
  std::vector<std::uint16_t> halves(65536);
  std::vector<std::uint8_t> bytes(256);
  std::iota(halves.begin(), halves.end(), 0);
  std::iota(bytes.begin(), bytes.end(), 0);
  for (const DType dtype : narrow_floats) {
    for (const Form& form : {copy_lambda(f32), copy_source()}) {
      Arena arena(device());
      const View x = bytes_of(dtype) == 1 ? arena.with_bytes(dtype, bytes.data(), 256)
                                          : arena.with_bytes(dtype, halves.data(), 65536);
      expect_copy(arena, form, x, f32, f32);
      EXPECT_TRUE(arena.matches()) << dtype << " by " << form.name;
    }
  }
}

TEST_P(Conversions, NarrowingRoundsOnceToNearestEven) {
  for (const DType dtype : narrow_floats) {
    for (const DType wide : {f32, f64}) {
      for (const Form& form : {copy_lambda(wide), copy_source()}) {
        Arena arena(device());
        const View x = arena.with_values(
            wide, wide == f32 ? around_each_tie<float>(dtype) : around_each_tie<double>(dtype));
        expect_copy(arena, form, x, wide, dtype);
        EXPECT_TRUE(arena.matches()) << wide << " to " << dtype << " by " << form.name;
      }
    }
  }
}

TEST_P(Conversions, ABoolIsItsByteComparedWithZero) {
  std::vector<std::uint8_t> bytes;
  std::vector<Number> truths;
  for (int i = 0; i < 67; ++i) {
    bytes.push_back(std::array<std::uint8_t, 4>{0xff, 0x02, 0, 0x80}[i % 4]);
    truths.emplace_back(i % 4 == 2 ? 0 : 1);
  }
  for (const Form& form : {copy_lambda(boolean), copy_lambda(f32), copy_source()}) {
    for (const DType dtype : {f32, boolean}) {
      Arena arena(device());
      const View y = arena.allocate(dtype, {{67}});
      form.run(stream(), out(y), in(arena.with_bytes(boolean, bytes.data(), 67)));
      arena.expect(y, truths);
      EXPECT_TRUE(arena.matches()) << form.name;
    }
  }
}

TEST_P(Conversions, FloatsSaturate) {
  using Values = std::vector<Number>;
  for (const Form& form : {copy_lambda(f32), copy_source()}) {
    EXPECT_EQ(stored_as(i32, {-3, nan, 3e9}, form), Values({-3, 0, 2147483647}));
    EXPECT_EQ(stored_as(u32, {-3}, form), Values({0}));
    EXPECT_EQ(stored_as(e4m3fn, {448, 464, 465, 1000, infinity}, form), Values(5, 448));
  }
}

TEST_P(Conversions, TheNamedCastDoesNotSaturate) {
  const weft::JitMap narrow("narrow", R"(template <class T> auto narrow(T x) {
    return weft::tuple{weft::cast_nonsaturating<weft::e4m3fn>(x), weft::cast_nonsaturating<weft::e5m2>(x * 132)};
  })");
  Arena arena(device());
  const View x = arena.with_values(f32, {448, 464, 465, 1000});
  const View no_infinity = arena.allocate(e4m3fn, {{4}});
  const View with_infinity = arena.allocate(e5m2, {{4}});
  narrow(stream(), out(no_infinity, with_infinity), in(x));
  arena.expect(no_infinity, {448, 448, nan, nan});
  arena.expect(with_infinity, {57344, 57344, 57344, infinity});
  EXPECT_TRUE(arena.matches());
}

TEST_P(Conversions, TheByteOfNegativeZeroIsNanInTheFnuzFormats) {
  const std::uint8_t byte = 0x80;
  for (const DType dtype : {e4m3fnuz, e5m2fnuz}) {
    Arena arena(device());
    const View y = arena.allocate(f32, {{1}});
    copy_source().run(stream(), out(y), in(arena.with_bytes(dtype, &byte, 1)));
    arena.expect(y, {nan});
    EXPECT_TRUE(arena.matches());
  }
}

}  // namespace
}  // namespace test
