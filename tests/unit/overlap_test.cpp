#include <array>
#include <set>

#include "core/problem.hpp"
#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::in;
using weft::out;
using weft::View;

// The check reads no memory, so any address will do.
std::byte* const base = reinterpret_cast<std::byte*>(1 << 20);  // NOLINT(performance-no-int-to-ptr)

void check(const weft::Outputs& outputs, const weft::Inputs& inputs) {
  weft::detail::make_problem({"test", outputs, inputs, false, nullptr});
}

std::vector<std::uintptr_t> addresses(const View& view) {
  std::vector<std::uintptr_t> found;
  for (const std::int64_t offset : element_offsets(view)) {
    found.push_back(reinterpret_cast<std::uintptr_t>(view.data()) +
                    (offset * bytes_of(view.dtype())));
  }
  return found;
}

bool conflicts_by_brute_force(const View& output, const View& input) {
  std::set<std::uintptr_t> written;
  for (const std::uintptr_t address : addresses(output)) {
    for (int byte = 0; byte < bytes_of(output.dtype()); ++byte) {
      if (!written.insert(address + byte).second) {
        return true;
      }
    }
  }
  if (addresses(output) == addresses(input) &&
      bytes_of(output.dtype()) == bytes_of(input.dtype())) {
    return false;
  }
  return std::ranges::any_of(addresses(input), [&](std::uintptr_t address) {
    return written.lower_bound(address) != written.lower_bound(address + bytes_of(input.dtype()));
  });
}

View random_view(Random& random, const Dims& shape) {
  const DType dtype = std::array{DType::u8, DType::f16, DType::f32, DType::c64}[random() % 4];
  Dims strides;
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides.push_back(static_cast<int>(random() % 41) - 20);
  }
  return {base + (random() % 24 * weft::detail::alignment_of(dtype)), dtype, shape, strides};
}

TEST(Overlap, AgreesWithBruteForce) {
  Random random(1);
  int accepted = 0;
  constexpr int trials = 30000;
  for (int trial = 0; trial < trials; ++trial) {
    Dims shape;
    for (auto rank = random() % 5; rank > 0; --rank) {
      shape.push_back(1 + (random() % 4));
    }
    const View output = random_view(random, shape);
    const View input = trial % 20 == 0 ? output : random_view(random, shape);
    const bool refused = refuses([&] { check(out(output), in(input)); }, {"overlaps"});
    ASSERT_EQ(refused, conflicts_by_brute_force(output, input)) << "trial " << trial;
    accepted += refused ? 0 : 1;
  }
  EXPECT_GT(accepted, trials / 5);
  EXPECT_LT(accepted, trials * 4 / 5);
}

TEST(Overlap, AcceptsDisjointViewsOfOneLargeBuffer) {
  const View x(base, DType::f32, {6'000'000, 1000});
  EXPECT_NO_THROW(check(out(x.slice(1, 0, 500)), in(x.slice(1, 500, 1000))));
  EXPECT_NO_THROW(check(out(x.slice(1, 0, 1000, 2)), in(x.slice(1, 1, 1000, 2).flip(0))));
  EXPECT_NO_THROW(check(out(x.slice(0, 0, 4'000'000, 2).slice(1, 0, 500)),
                        in(x.slice(0, 0, 6'000'000, 3).slice(1, 500, 1000))));
}

TEST(Overlap, NamesBothOperands) {
  const View x(base, DType::f32, {8, 8});
  EXPECT_TRUE(refuses([&] { check(out(x, x), in()); }, {"output 0 overlaps output 1"}));
  EXPECT_TRUE(
      refuses([&] { check(out(x), in(1, x.permute({1, 0}))); }, {"output 0 overlaps input 1"}));
  EXPECT_TRUE(refuses([&] { check(out(x), in(x.select(0, 0))); }, {"output 0 overlaps input 0"}));
  EXPECT_TRUE(refuses([&] { check(out(View(base, DType::f32, {8, 8}, {7, 1})), in()); },
                      {"output 0 overlaps itself"}));
}

TEST(Overlap, IgnoresTheStrideOfAnAxisOfOne) {
  EXPECT_NO_THROW(check(out(View(base, DType::f32, {1, 8}, {0, 1})),
                        in(View(base, DType::i32, {1, 8}, {1LL << 62, 1}))));
}

TEST(Overlap, GivesUpPastItsWorkBound) {
  Random random(2);
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < 16; ++axis) {
    shape.push_back(3);
    strides.push_back((random() >> 12) | (1ULL << 52));
  }
  EXPECT_TRUE(refuses([&] { check(out(View(base, DType::u8, shape, strides)), in()); },
                      {"may overlap", "work bound"}));
}

}  // namespace
}  // namespace test
