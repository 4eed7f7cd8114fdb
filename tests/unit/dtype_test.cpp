#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>

#include "tests/support/reference.hpp"
#include "weft/device/operands/policies.hpp"

namespace test {
namespace {

using weft::DType;
namespace detail = weft::detail;

TEST(Dtypes, TheTableAgreesWithTheReference) {
  ASSERT_EQ(std::ssize(all_dtypes()), detail::dtype_count);
  for (const DType dtype : all_dtypes()) {
    SCOPED_TRACE(dtype);
    EXPECT_EQ(weft::size_of(dtype), bytes_of(dtype));
    EXPECT_EQ(weft::bits_of(dtype), width_of(dtype));
    EXPECT_EQ(detail::alignment_of(dtype), bytes_of(dtype) / (is_complex(dtype) ? 2 : 1));
    EXPECT_EQ(detail::kind_of(dtype) == detail::Kind::complex, is_complex(dtype));
    EXPECT_EQ(detail::contains(detail::complex_dtypes, dtype), is_complex(dtype));
    EXPECT_EQ(detail::kind_of(dtype) == detail::Kind::integer, is_integer(dtype));
    EXPECT_EQ(detail::is_signed(dtype),
              is_integer(dtype) && convert(-1, DType::i8, dtype).real() < 0);
  }
}

TEST(Dtypes, LimitsAreThoseOfTheFormat) {
  for (const DType dtype : all_dtypes()) {
    if (detail::kind_of(dtype) != detail::Kind::floating || bytes_of(dtype) > 2) {
      continue;
    }
    SCOPED_TRACE(dtype);
    const std::vector<Real>& values = finite_values(dtype);
    const weft::FloatInfo limits = weft::finfo(dtype);
    EXPECT_EQ(limits.max, values.back());
    EXPECT_EQ(limits.epsilon, *std::ranges::upper_bound(values, 1) - 1);
    EXPECT_EQ(limits.smallest_normal * limits.epsilon, *std::ranges::upper_bound(values, 0));
  }
  EXPECT_EQ(weft::finfo(DType::c32).max, 65504);
  EXPECT_EQ(weft::finfo(DType::c64).smallest_normal, FLT_MIN);
  EXPECT_EQ(weft::finfo(DType::f64).epsilon, DBL_EPSILON);
  EXPECT_THROW(weft::finfo(DType::i32), weft::ArgumentError);
}

TEST(Dtypes, UpTo25HaveFlagsOfTheirOwn) {
  using enum detail::Access;
  std::uint32_t taken = detail::non_temporal_flag | detail::packed_flag;
  for (const detail::Access access : {vector, strided, broadcast, scalar, index}) {
    taken |= detail::flag_of(access);
  }
  EXPECT_EQ(taken, 0xc1f00000U);
  for (int code = 0; code < 25; ++code) {
    const auto dtype = static_cast<DType>(code);
    EXPECT_EQ(detail::flag_of(dtype) & taken, 0U) << code;
    EXPECT_EQ(static_cast<int>(detail::first_of(detail::flag_of(dtype))), code);
    taken |= detail::flag_of(dtype);
  }
}

}  // namespace
}  // namespace test
