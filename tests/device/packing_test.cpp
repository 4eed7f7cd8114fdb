// Operands with two elements in each byte.
#include <numeric>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"
#include "tests/support/reductions.hpp"

namespace test {
namespace {

using weft::DType;
using weft::in;
using weft::out;
using weft::Tensor;
using weft::Value;
using weft::View;
using Bytes = std::vector<std::uint8_t>;

WEFT_DEVICE_SUITE(Packing);

/// It names the types, so its own kernel reads and writes them.
struct HalvedToFp4 {
  WEFT_FN weft::e2m1 operator()(weft::i4 x) const {
    return weft::cast<weft::e2m1>(weft::cast<float>(x) / 2);
  }
};

/// A lambda that names no 4-bit type, source text and a Fusion.
std::vector<Form> copy_forms() {
  return {copy_lambda(DType::f32), copy_source(),
          form_of("fusion", weft::Fusion([](Value x) { return x; }))};
}

/// Returns the elements of `dtype` that a view of bytes holds, the low half of each first.
std::vector<Number> elements_in(const std::vector<Number>& bytes, DType dtype) {
  std::vector<Number> values;
  for (const Number byte : bytes) {
    for (const int shift : {0, 4}) {
      const auto half = static_cast<std::byte>(static_cast<int>(byte.real()) >> shift);
      values.push_back(read_element(dtype, &half));
    }
  }
  return values;
}

TEST_P(Packing, RowsOfAnyEvenLengthAreReadAndWrittenAtAnyByte) {
  for (const Form& form : copy_forms()) {
    for (const DType dtype : {DType::e2m1, DType::i4, DType::u4}) {
      for (const Layout& layout : {Layout{{4, 256}}, {{3, 37}, weft::Dims{41, 1}, 1}}) {
        Arena arena(device());
        const View bytes = arena.allocate(DType::u8, layout);
        const View copied = arena.allocate(DType::u8, layout);
        const View wide = arena.allocate(DType::f32, {bytes.bit_cast(dtype).shape()});
        form.run(stream(), out(wide), in(bytes.bit_cast(dtype)));
        form.run(stream(), out(copied.bit_cast(dtype)), in(wide));
        arena.expect(wide, elements_in(arena.initial(bytes), dtype));
        arena.expect(copied, arena.initial(bytes));
        EXPECT_TRUE(arena.matches()) << dtype << " by " << form.name;
      }
    }
  }
}

TEST_P(Packing, ALambdaMayNameTheTypes) {
  Bytes codes(256);
  std::iota(codes.begin(), codes.end(), 0);
  const Tensor x = Tensor::from(device(), codes);
  const Tensor y(device(), DType::e2m1, {512});
  weft::map(stream(), out(y), in(x.bit_cast(DType::i4)), HalvedToFp4{});
  const std::vector<Number> given = elements_in({codes.begin(), codes.end()}, DType::i4);
  const std::vector<weft::e2m1> found = y.to_vector<weft::e2m1>();
  for (std::size_t i = 0; i < given.size(); ++i) {
    EXPECT_TRUE(
        identical(weft::cast<float>(found[i]), convert(given[i] / 2.L, DType::f32, DType::e2m1)))
        << i;
  }
}

TEST_P(Packing, AnyAxisMayBeThePackedOne) {
  for (const Form& form : copy_forms()) {
    const Tensor bytes(device(), DType::u8, {3, 1});
    const Tensor x = Tensor::from(device(), std::vector<float>{1, 2, 3, 4, 5, 6}, {2, 3});
    form.run(stream(), out(bytes.bit_cast(DType::u4).permute({1, 0})), in(x));
    EXPECT_EQ(bytes.to_vector<std::uint8_t>(), Bytes({0x41, 0x52, 0x63})) << form.name;
  }
}

TEST_P(Packing, ReductionsReadThem) {
  const Tensor bytes = Tensor::from(device(), Bytes{0x21, 0xf3, 0x77, 0x80}, {2, 2});
  for (const Form& form : sum_forms(weft::axes(1))) {
    const Tensor sums(device(), DType::f32, {2});
    form.run(stream(), out(sums), in(bytes.bit_cast(DType::i4)));
    EXPECT_EQ(sums.to_vector<float>(), std::vector<float>({5, 6})) << form.name;
  }
}

TEST_P(Packing, WhatIsNotWholeBytesIsRefusedAndNothingIsWritten) {
  Arena arena(device());
  const View bytes = arena.allocate(DType::u8, {{4, 8}});
  const View packed = bytes.bit_cast(DType::e2m1);
  for (const Form& form : copy_forms()) {
    const auto is_refused = [&](const View& view, std::string_view reason) {
      const View wide = arena.small_values(DType::f32, {view.shape()});
      EXPECT_TRUE(refuses([&] { form.run(stream(), out(view), in(wide)); }, {"output 0", reason}));
      EXPECT_TRUE(refuses([&] { form.run(stream(), out(wide), in(view)); }, {"input 0", reason}));
    };
    is_refused(packed.slice(1, 0, 16, 2), "packing axis is strided");
    is_refused(packed.slice(1, 0, 7), "odd extent");
    is_refused(packed.slice(1, 1, 9), "sliced within a byte");
    EXPECT_TRUE(refuses([&] { form.run(stream(), out(packed.slice(1, 0, 8)), in(bytes)); },
                        {"output 0 overlaps input 0"}));
  }
  EXPECT_TRUE(arena.matches());
}

}  // namespace
}  // namespace test
