#include <array>
#include <complex>
#include <limits>
#include <numeric>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/random_layout.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::View;
using Values = std::vector<int>;

class Views : public testing::Test {
 protected:
  Views() { std::iota(memory.begin(), memory.end(), 0); }

  static Values elements(const View& view) {
    Values values;
    for (const std::int64_t offset : element_offsets(view)) {
      values.push_back(view.data<int>()[offset]);
    }
    return values;
  }

  std::array<int, 24> memory{};
  const View line{memory.data(), {6}};
  const View cube{memory.data(), {2, 3, 4}};
};

TEST_F(Views, TakeAnyMixOfIntegersOrARange) {
  const View mixed(memory.data(), {memory.size() / 8, static_cast<short>(8)});
  EXPECT_EQ(mixed.shape(), Dims({3, 8}));
  EXPECT_EQ(mixed.strides(), Dims({8, 1}));
  const View ranged(memory.data(), std::vector<unsigned>{2, 3}, std::array<long, 2>{1, 2});
  EXPECT_EQ(elements(ranged), Values({0, 2, 4, 1, 3, 5}));
  EXPECT_EQ(View(memory.data(), {}).size(), 1);
}

TEST_F(Views, KnowTheirDtypeAndWhetherTheyAreReadOnly) {
  const std::complex<float> number;
  EXPECT_EQ(View(&number, {}).dtype(), DType::c64);
  EXPECT_TRUE(View(&number, {}).is_read_only());
  EXPECT_TRUE(
      View(static_cast<const void*>(memory.data()), DType::bf16, {2}).flip(0).is_read_only());
  EXPECT_FALSE(line.is_read_only());
  EXPECT_EQ(weft::dtype_of<long>, DType::i64);
  EXPECT_EQ(weft::dtype_of<__nv_bfloat16>, DType::bf16);
  for (const DType dtype : all_dtypes()) {
    EXPECT_EQ(weft::size_of(dtype), bytes_of(dtype)) << dtype;
  }
}

TEST_F(Views, HaveOffsetsForAKernelOfYourOwn) {
  Random random(2);
  for (int trial = 0; trial < 200; ++trial) {
    const weft::Dims shape = {1 + (random() % 3), 1 + (random() % 3), 1 + (random() % 3),
                              random() % 9};
    const Layout layout = random_layout(random, shape, DType::f32, true);
    const View dense = View::placeholder(DType::f32, layout.shape);
    const View view(nullptr, DType::f32, layout.shape, layout.strides.value_or(dense.strides()));
    const weft::Offsets offsets(view);
    unsigned index = 0;
    for (const std::int64_t offset : element_offsets(view)) {
      ASSERT_EQ(offsets(index++), offset) << "trial " << trial;
    }
  }
  EXPECT_THROW(weft::Offsets(View::placeholder(DType::u8, {3, 1 << 30})), weft::ArgumentError);
}

TEST_F(Views, SliceAsPythonDoes) {
  constexpr auto none = std::nullopt;
  constexpr std::int64_t least = std::numeric_limits<std::int64_t>::min();
  EXPECT_EQ(elements(line.slice(0, 1, 6, 2)), Values({1, 3, 5}));
  EXPECT_EQ(elements(line.slice(-1, -4, -1)), Values({2, 3, 4}));
  EXPECT_EQ(elements(line.slice(0, -100, 100)), Values({0, 1, 2, 3, 4, 5}));
  EXPECT_EQ(elements(line.slice(0, 4, 2)), Values());
  EXPECT_EQ(elements(line.slice(0, 4, 0, -3)), Values({4, 1}));
  EXPECT_EQ(elements(line.slice(0, 100, none, -2)), Values({5, 3, 1}));
  EXPECT_EQ(elements(line.slice(0, 5, -1, -1)), Values());
  EXPECT_EQ(elements(line.slice(0, none, least, least)), Values({5}));
}

TEST_F(Views, SelectPermuteFlipAndBroadcast) {
  EXPECT_EQ(elements(cube.select(0, -1).select(1, 2)), Values({14, 18, 22}));
  EXPECT_EQ(cube.permute({2, 0, -2}).strides(), Dims({1, 12, 4}));
  EXPECT_EQ(elements(line.flip(0)), Values({5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(line.reshape({6, 1}).broadcast_to({2, 6, 0}).strides(), Dims({0, 1, 0}));
}

TEST_F(Views, ReshapeKeepsTheOrderOfElementsOrRefuses) {
  const std::vector<Dims> shapes = {{24},         {-1, 2}, {4, 6},    {6, 1, 4},
                                    {2, 2, 2, 3}, {3, 8},  {1, 24, 1}};
  int kept = 0;
  for (const View& view : {cube, cube.flip(0), cube.flip(2), cube.permute({2, 0, 1}),
                           cube.flip(0).flip(1).flip(2), line.broadcast_to({4, 6})}) {
    for (const Dims& shape : shapes) {
      try {
        EXPECT_EQ(elements(view.reshape(shape)), elements(view));
        ++kept;
      } catch (const weft::ArgumentError& error) {
        EXPECT_TRUE(contains_all(error.what(), {"without a copy"}));
      }
    }
  }
  EXPECT_EQ(kept, 20) << "NumPy needs no copy for this many";
  EXPECT_EQ(cube.slice(2, 0, 4, 2).reshape({12}).strides(), Dims({2}));
}

TEST_F(Views, RefuseNonsense) {
  int* data = memory.data();
  EXPECT_TRUE(refuses([&] { View(data, {2, -1}); }, {"[2, -1]", "negative"}));
  EXPECT_TRUE(refuses([&] { View(data, {2, 3}, {1}); }, {"differ in length"}));
  EXPECT_TRUE(refuses([&] { View(data, std::vector<int>(17, 1)); }, {"limit of 16"}));
  EXPECT_TRUE(refuses([&] { View(data, {1LL << 32, 0, 1LL << 32}); }, {"overflows"}));
  EXPECT_TRUE(refuses([&] { View(data, {~0ULL}); }, {"18446744073709551615"}));
  EXPECT_TRUE(refuses([&] { View(data, static_cast<DType>(99), {1}); }, {"99", "dtype"}));
  EXPECT_TRUE(refuses([&] { (void)cube.slice(3, 0, 1); }, {"axis 3", "[2, 3, 4]"}));
  EXPECT_TRUE(refuses([&] { (void)cube.slice(0, 0, 1, 0); }, {"step is 0"}));
  EXPECT_TRUE(refuses([&] { (void)cube.select(1, 3); }, {"index 3"}));
  EXPECT_TRUE(refuses([&] { (void)cube.permute({0, 1, 1}); }, {"each axis"}));
  EXPECT_TRUE(refuses([&] { (void)cube.reshape({5, -1}); }, {"cannot become [5, -1]"}));
  EXPECT_TRUE(refuses([&] { (void)cube.reshape({-1, -1}); }, {"more than one -1"}));
  EXPECT_TRUE(refuses([&] { (void)cube.broadcast_to({3, 4}); }, {"does not broadcast"}));
  EXPECT_TRUE(refuses([&] { View::placeholder(DType::f32, {1}, 12); }, {"power of two"}));
}

TEST_F(Views, ABitCastKeepsTheBytes) {
  const weft::View x = weft::View::placeholder(weft::DType::bf16, {3, 10}).slice(1, 2, 8);
  const weft::View words = x.bit_cast(weft::DType::u32);
  EXPECT_EQ(words.shape(), weft::Dims({3, 3}));
  EXPECT_EQ(words.strides(), weft::Dims({5, 1}));
  EXPECT_EQ(words.bit_cast(weft::DType::u8).strides(), weft::Dims({20, 1}));
  EXPECT_EQ(x.flip(1).bit_cast(weft::DType::i16).strides(), weft::Dims({10, -1}));
  for (const weft::View& unfit : {x.flip(1), x.slice(1, 0, 5), x.select(0, 0).select(0, 0)}) {
    EXPECT_TRUE(
        refuses([&] { static_cast<void>(unfit.bit_cast(weft::DType::u32)); }, {"bit_cast", "u32"}));
  }
}

}  // namespace
}  // namespace test
