// weft::copy, between this device and the CPU and within each.
#include <array>
#include <span>

#include "core/internal.hpp"
#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/random_layout.hpp"

namespace test {
namespace {

using weft::Device;
using weft::in;
using weft::out;
using weft::Stream;
using weft::Tensor;
using weft::View;
using enum weft::DType;

WEFT_DEVICE_SUITE(Copies);

/// An arena's views are of raw pointers, which a simulated GPU cannot tell from the CPU's.
View on(const Device& device, View view) {
  weft::detail::Internal::set_device(view, device);
  return view;
}

TEST_P(Copies, AnyLayoutsOnEitherDeviceWithEitherStream) {
  const std::array devices = {device(), Device::host()};
  Random random(8);
  for (int trial = 0; trial < 16; ++trial) {
    const weft::DType dtype = std::array{bf16, c64, u4}.at(trial % 3);
    const weft::Dims shape = {3, 1 + (random() % 5), 1 + (random() % 40)};
    const auto layout = [&](bool is_input) {
      return trial < 8 ? Layout{shape} : random_layout(random, shape, dtype, is_input);
    };
    const Device& source = devices.at(trial % 2);
    const Device& target = devices.at(trial / 2 % 2);
    Arena here(source);
    Arena there(target);
    const View from = here.small_values(dtype, layout(true)).broadcast_to(shape);
    const View to = there.allocate(dtype, layout(false));
    const Stream own(devices.at(trial / 4 % 2));
    weft::copy(own, on(target, to), on(source, from));
    own.wait();
    there.expect(to, here.initial(from));
    ASSERT_TRUE(there.matches() && here.matches()) << "trial " << trial;
  }
}

TEST_P(Copies, VectorsAndSpansGoThereAndBackInTheStreamsOrder) {
  const std::vector<float> given = {1, 2, 3, 4, 5, 6};
  std::array<float, 6> found{};
  const Tensor x(device(), f32, {2, 3});
  const weft::JitMap twice("twice", "template <class T> T twice(T x) { return 2 * x; }");
  weft::copy(stream(), x, View(given).reshape({2, 3}));
  twice(stream(), out(x), in(x));
  weft::copy(stream(), View(std::span(found)).reshape({3, 2}), x.permute({1, 0}));
  stream().wait();
  EXPECT_EQ(found, (std::array<float, 6>{2, 8, 4, 10, 6, 12}));
  static_assert(!std::constructible_from<View, std::vector<float>>);
}

TEST_P(Copies, PackedElementsAndTheBitsOfANanAreKept) {
  using Bytes = std::vector<std::uint8_t>;
  const Tensor given = Tensor::from(Device::host(), Bytes{0x21, 0x43, 0x7d, 0xfe}, {2, 2});
  const Tensor found(device(), u8, {2, 2});
  weft::copy(stream(), found.bit_cast(i4), given.bit_cast(i4).flip(0));
  EXPECT_EQ(found.to_vector<std::uint8_t>(), Bytes({0x7d, 0xfe, 0x21, 0x43}));
  weft::copy(stream(), found.bit_cast(e5m2), given.bit_cast(e5m2).flip(1));
  EXPECT_EQ(found.to_vector<std::uint8_t>(), Bytes({0x43, 0x21, 0xfe, 0x7d}));
  weft::copy(stream(), found.bit_cast(u4), given.bit_cast(u4));
  EXPECT_EQ(found.to_vector<std::uint8_t>(), given.to_vector<std::uint8_t>());
}

TEST_P(Copies, BadOperandsAreRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View x = arena.small_values(f32, {{8}});
  const std::vector<float> fixed(8);
  const auto copying = [&](const View& to, const View& from) {
    return [=, this] { weft::copy(stream(), to, from); };
  };
  EXPECT_TRUE(refuses(copying(x, x.bit_cast(i32)), {"i32 [8] to f32 [8]"}));
  EXPECT_TRUE(refuses(copying(x, x.reshape({2, 4})), {"[2, 4] to f32 [8]"}));
  EXPECT_TRUE(refuses(copying(x.slice(0, 0, 4), x.slice(0, 2, 6)), {"overlaps"}));
  EXPECT_TRUE(refuses(copying(View(fixed), x), {"read-only"}));
  EXPECT_TRUE(refuses(copying(x, View::placeholder(f32, {8})), {"input 0 has no memory"}));
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
