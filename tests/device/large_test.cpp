// Sizes at which threads take several vectors, the CPU streams its stores, and 32 bits run out.
#include <omp.h>

#include <algorithm>
#include <cstdint>
#include <thread>

#include "tests/support/devices.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::out;
using weft::Tensor;
using weft::View;
using Bytes = std::vector<std::uint8_t>;

class Large : public DeviceTest {
 protected:
  /// Leaves a test skipped where the device has too little memory.
  void allocate(std::int64_t bytes) {
    try {
      memory = Tensor(device(), DType::u8, {bytes});
    } catch (const weft::BackendError& error) {
      GTEST_SKIP() << error.what();
    }
  }

  Bytes read(const View& view) const {
    const Tensor copy(device(), DType::u8, view.shape());
    copy_lambda(DType::u8).run(stream(), out(copy), in(view));
    return copy.to_vector<std::uint8_t>();
  }

  void write(const View& view, std::uint8_t value) const {
    copy_lambda(DType::u8).run(stream(), out(view), in(value));
  }

  Tensor memory{weft::Device::host(), DType::u8, {0}};
};

// These would take the simulator hours.
WEFT_ON_DEVICES(Large, real_device_names());

TEST_P(Large, TensOfMegabytesWithARaggedEnd) {
  constexpr std::int64_t count = (40 << 20) + 12345;
  omp_set_num_threads(std::max(4, omp_get_max_threads()));
  Bytes values(count + 1);
  for (std::int64_t i = 0; i <= count; ++i) {
    values[i] = static_cast<std::uint8_t>(i % 251);
  }
  const Tensor x = Tensor::from(device(), values);
  for (const Form& form : increment_forms()) {
    for (const int skipped : {0, 1}) {
      const Tensor y = Tensor::from(device(), Bytes(count + 1, 255));
      form.run(stream(), out(y.slice(0, skipped, count)), in(x.slice(0, skipped, count)));
      const Bytes found = y.to_vector<std::uint8_t>();
      EXPECT_TRUE(std::equal(found.begin() + skipped, found.end() - 1, values.begin() + skipped,
                             [](int got, int given) { return got == given + 1; }))
          << form.name;
      EXPECT_EQ(found.front(), skipped == 1 ? 255 : 1);
      EXPECT_EQ(found.back(), 255);
    }
  }
}

TEST_P(Large, SoftmaxPastTwoToThe31Elements) {
  constexpr std::int64_t rows = (1 << 21) + 1;
  allocate(rows * 1024 * 2);
  if (IsSkipped()) {
    return;
  }
  const View x(memory.data(), DType::f16, {rows, 1024});
  write(memory, 0);
  weft::Fusion([](weft::Value v) { return softmax(v, 1); })(stream(), out(x), in(x));
  const Tensor ends(device(), DType::f32, {2});
  weft::Fusion([](weft::Value v) {
    return std::pair{min(v, weft::all_axes), max(v, weft::all_axes)};
  })(stream(), out(ends.select(0, 0), ends.select(0, 1)), in(x));
  EXPECT_EQ(ends.to_vector<float>(), std::vector(2, 0x1p-10F));
}

TEST_P(Large, MemoryIsGivenBackFromAnyThread) {
  // More in all than any GPU has.
  for (int i = 0; i < 100; ++i) {
    ASSERT_NO_THROW(memory = Tensor(device(), DType::u8, {2LL << 30}));
    std::thread([&] { memory = Tensor(weft::Device::host(), DType::u8, {0}); }).join();
  }
}

TEST_P(Large, ThreeBytesOverTwoGibibytes) {
  constexpr std::int64_t stride = (1 << 30) + 1;
  allocate((2 * stride) + 1);
  if (IsSkipped()) {
    return;
  }
  const View spread = memory.slice(0, 0, std::nullopt, stride);
  for (int i = 0; i < 3; ++i) {
    write(spread.select(0, i), 10 + i);
  }
  for (const Form& form : {copy_lambda(DType::u8), copy_source()}) {
    const Tensor y(device(), DType::u8, {2, 3});
    form.run(stream(), out(y.select(0, 0)), in(spread));
    form.run(stream(), out(y.select(0, 1)), in(spread.flip(0)));
    EXPECT_EQ(y.to_vector<std::uint8_t>(), Bytes({10, 11, 12, 12, 11, 10})) << form.name;
  }
}

TEST_P(Large, EveryElementPastTwoToTheThirtyTwo) {
  constexpr std::int64_t count = (1LL << 32) + 5;
  allocate(count + 1);
  if (IsSkipped()) {
    return;
  }
  write(memory, 7);
  const View x = memory.slice(0, 0, count);
  for (const Form& form : increment_forms()) {
    form.run(stream(), out(x), in(x));
  }
  constexpr std::int64_t piece = 1 << 24;
  const Bytes nines(piece, 9);
  for (std::int64_t start = 0; start < count - 5; start += piece) {
    ASSERT_TRUE(read(x.slice(0, start, start + piece)) == nines) << "from " << start;
  }
  EXPECT_EQ(read(memory.slice(0, -6, std::nullopt)), Bytes({9, 9, 9, 9, 9, 7}));
}

TEST_P(Large, ArgmaxOfTheLastElementPastTwoToTheThirtyOne) {
  allocate(1LL << 32);
  if (IsSkipped()) {
    return;
  }
  const Tensor y(device(), DType::i64, {1});
  const View halves(memory.data(), DType::f16, {1, (1LL << 31) - 1});
  write(memory, 0);
  write(memory.select(0, -1), 1);
  weft::JitReduce("argmax")(stream(), out(y), in(memory), weft::axes(0));
  EXPECT_EQ(y.to_vector<std::int64_t>()[0], 4294967295);

  // The half after the view is larger, so a stray read would win.
  write(memory.select(0, -1), 0x7b);
  write(memory.select(0, -3), 0x3c);
  for (const Form& form : argmax_forms(weft::axes(-1))) {
    form.run(stream(), out(y), in(halves));
    EXPECT_EQ(y.to_vector<std::int64_t>()[0], 2147483646) << form.name;
  }
}

TEST_P(Large, AFloatSumOfTwoToTheTwentyEightStaysAccurate) {
  std::vector<float> values(1 << 28);
  double exact = 0;
  std::uint64_t state = 1;
  for (float& value : values) {
    state = (state * 6364136223846793005) + 1442695040888963407;
    value = static_cast<float>(state >> 40) * 0x1p-24F;
    exact += value;
  }
  const Tensor x = Tensor::from(device(), values);
  const Tensor y(device(), DType::f32, {});
  for (const Form& form : sum_forms(weft::all_axes)) {
    for (const bool invariant : {false, true}) {
      form.run(stream(), out(y), in(x), {.batch_invariant = invariant});
      EXPECT_NEAR(y.to_vector<float>()[0] / exact, 1, 1e-6) << form.name;
    }
  }
  // Equal values round the same way at every step of a chain, here down each column.
  const Tensor sums(device(), DType::f32, {4096});
  copy_lambda(DType::f32).run(stream(), out(x), in(0.1F));
  sum_forms(weft::axes(0))[1].run(stream(), out(sums), in(x.reshape({-1, 4096})));
  EXPECT_NEAR(sums.to_vector<float>()[4095] / (65536. * 0.1F), 1, 2e-6);
}

TEST_P(Large, ArgmaxIsAlwaysRightInTheSameWorkspace) {
  constexpr std::int64_t count = 1 << 24;
  const int calls = device().is_gpu() ? 4000 : 8;
  const Tensor x = Tensor::from(device(), std::vector<float>(count, 0));
  const Tensor found(device(), DType::i64, {calls});
  const std::vector<Form> forms = argmax_forms(weft::all_axes);
  const Form copy = copy_lambda(DType::f32);
  Random random(1);
  std::vector<std::int64_t> expected;
  for (int call = 0; call < calls; ++call) {
    // Each peak is below the last, which would win if a partial result were stale.
    const View peak = x.select(0, expected.emplace_back(random() % count));
    copy.run(stream(), out(peak), in(calls - call));
    forms[call % 2].run(stream(), out(found.select(0, call)), in(x),
                        {.dependent_launch = call % 3 == 0});
    copy.run(stream(), out(peak), in(0), {.dependent_launch = true});
  }
  EXPECT_TRUE(found.to_vector<std::int64_t>() == expected);
}

}  // namespace
}  // namespace test
