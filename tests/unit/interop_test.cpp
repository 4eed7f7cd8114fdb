// Each part runs against the real headers, where they are installed.
#include <array>
#include <numeric>

#include "tests/support/devices.hpp"
#include "tests/support/interop_headers.hpp"
#include "tests/support/reference.hpp"

namespace test {
namespace {

using weft::Dims;
using weft::DType;
using weft::View;

#if DLPACK_MAJOR_VERSION == 1 && DLPACK_MINOR_VERSION >= 1

class Dlpack : public testing::Test {
 protected:
  Dlpack() {
    std::iota(memory.begin(), memory.end(), 0.F);
    tensor = {memory.data(), {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, shape.data(), nullptr, 0};
  }

  testing::AssertionResult is_refused(std::initializer_list<std::string_view> parts) const {
    return refuses([&] { weft::from_dlpack(tensor); }, parts);
  }

  std::array<float, 12> memory{};
  std::array<std::int64_t, 2> shape = {2, 3};
  DLTensor tensor{};
};

TEST_F(Dlpack, NullStridesAreRowMajor) {
  const View view = weft::from_dlpack(DLManagedTensor{tensor, nullptr, nullptr});
  EXPECT_EQ(view.data(), memory.data());
  EXPECT_EQ(view.shape(), Dims({2, 3}));
  EXPECT_EQ(view.strides(), Dims({3, 1}));
  EXPECT_EQ(view.device(), weft::Device::host());
  EXPECT_FALSE(view.is_read_only());
}

TEST_F(Dlpack, TheOffsetIsInBytesAndStridesAreSigned) {
  std::array<std::int64_t, 2> strides = {1, -4};
  tensor.strides = strides.data();
  tensor.byte_offset = 9 * sizeof(float);
  const weft::Tensor copy(weft::Device::host(), DType::f32, shape);
  weft::map(weft::Stream(weft::Device::host()), out(copy), in(weft::from_dlpack(tensor)),
            [](float x) { return x; });
  EXPECT_EQ(copy.to_vector<float>(), std::vector<float>({9, 5, 1, 10, 6, 2}));
}

TEST_F(Dlpack, AScalarNeedsNoShapeAndAnEmptyTensorNoData) {
  shape[0] = 0;
  tensor.data = nullptr;
  EXPECT_EQ(weft::from_dlpack(tensor).size(), 0);
  tensor.shape = nullptr;
  EXPECT_TRUE(is_refused({"shape is null"}));
  tensor.ndim = 0;
  EXPECT_EQ(weft::from_dlpack(tensor).size(), 1);
}

TEST_F(Dlpack, KnowsEachDtype) {
  const auto dtype = [&](std::uint8_t code, std::uint8_t bits) {
    tensor.dtype = {code, bits, 1};
    return weft::from_dlpack(tensor).dtype();
  };
  const std::vector<DType> found = {dtype(kDLBool, 8),
                                    dtype(kDLInt, 8),
                                    dtype(kDLInt, 16),
                                    dtype(kDLInt, 32),
                                    dtype(kDLInt, 64),
                                    dtype(kDLUInt, 8),
                                    dtype(kDLUInt, 16),
                                    dtype(kDLUInt, 32),
                                    dtype(kDLUInt, 64),
                                    dtype(kDLFloat, 16),
                                    dtype(kDLBfloat, 16),
                                    dtype(kDLFloat, 32),
                                    dtype(kDLFloat, 64),
                                    dtype(kDLComplex, 32),
                                    dtype(kDLComplex, 64),
                                    dtype(kDLComplex, 128),
                                    dtype(kDLFloat8_e4m3fn, 8),
                                    dtype(kDLFloat8_e5m2, 8),
                                    dtype(kDLFloat8_e4m3fnuz, 8),
                                    dtype(kDLFloat8_e5m2fnuz, 8),
                                    dtype(kDLFloat4_e2m1fn, 4),
                                    dtype(kDLFloat8_e8m0fnu, 8),
                                    dtype(kDLInt, 4),
                                    dtype(kDLUInt, 4)};
  EXPECT_EQ(found, all_dtypes());
  for (const DLDataType unknown :
       {DLDataType{kDLFloat8_e4m3, 8, 1}, DLDataType{kDLInt, 2, 1}, DLDataType{kDLFloat, 32, 4},
        DLDataType{kDLOpaqueHandle, 64, 1}}) {
    tensor.dtype = unknown;
    EXPECT_TRUE(is_refused({"no dtype for type code " + std::to_string(unknown.code)}));
  }
}

TEST_F(Dlpack, FourBitElementsArePackedUnlessTheyArePadded) {
  tensor.dtype = {kDLFloat4_e2m1fn, 4, 1};
  tensor.strides = nullptr;
  const weft::View single = weft::from_dlpack(tensor);
  EXPECT_TRUE(single.is_packed());
  const DLManagedTensorVersioned padded{
      {1, 1}, nullptr, nullptr, DLPACK_FLAG_BITMASK_IS_SUBBYTE_TYPE_PADDED, tensor};
  EXPECT_FALSE(weft::from_dlpack(padded).is_packed());
  tensor.dtype.lanes = 2;
  EXPECT_EQ(weft::from_dlpack(tensor).size(), 2 * single.size());
}

TEST_F(Dlpack, ReadOnlyAndCopiedTensorsAreNoOutputs) {
  DLManagedTensorVersioned versioned{{1, 99}, nullptr, nullptr, 0, tensor};
  EXPECT_FALSE(weft::from_dlpack(versioned).is_read_only());
  for (const auto flag : {DLPACK_FLAG_BITMASK_READ_ONLY, DLPACK_FLAG_BITMASK_IS_COPIED}) {
    versioned.flags = flag;
    EXPECT_TRUE(weft::from_dlpack(versioned).is_read_only());
  }
  versioned.version.major = 2;
  EXPECT_TRUE(refuses([&] { weft::from_dlpack(versioned); }, {"major version is 2"}));
}

TEST_F(Dlpack, KnowsItsDeviceUnlessAllCanReachIt) {
  for (const DLDeviceType shared : {kDLCUDAHost, kDLROCMHost, kDLCUDAManaged}) {
    tensor.device.device_type = shared;
    EXPECT_EQ(weft::from_dlpack(tensor).device(), std::nullopt);
  }
  const bool is_cuda = weft::backend() == "CUDA";
  tensor.device.device_type = is_cuda ? kDLROCM : kDLCUDA;
  EXPECT_TRUE(is_refused({"GPU, but weft was built with", weft::backend()}));
  tensor.device.device_type = kDLVulkan;
  EXPECT_TRUE(is_refused({"device type 7"}));
  if (weft::Device::gpu_count() > 0) {
    tensor.device.device_type = is_cuda ? kDLCUDA : kDLROCM;
    EXPECT_EQ(weft::from_dlpack(tensor).device(), weft::Device::gpu(0));
  }
}

TEST_F(Dlpack, ABadDescriptorIsRefused) {
  tensor.byte_offset = ~std::uint64_t{0};
  EXPECT_TRUE(is_refused({"byte offset", "overflows"}));
  tensor.byte_offset = 0;
  shape[1] = -3;
  EXPECT_TRUE(is_refused({"negative extent"}));
  for (const int rank : {-1, 17}) {
    tensor.ndim = rank;
    EXPECT_TRUE(is_refused({"rank is " + std::to_string(rank)}));
  }
}

#else
TEST(Dlpack, IsInstalled) {
  GTEST_SKIP() << "there is no dlpack/dlpack.h of version 1.1 or later";
}
#endif

#ifdef WEFT_MDSPAN_NAMESPACE
namespace md = WEFT_MDSPAN_NAMESPACE;

template <class Span>
void expect_same_elements(const Span& span) {
  const View view = weft::from_mdspan(span);
  ASSERT_EQ(view.shape(), Dims({span.extent(0), span.extent(1)}));
  for (int row = 0; row < view.shape()[0]; ++row) {
    for (int column = 0; column < view.shape()[1]; ++column) {
      EXPECT_EQ(view.select(0, row).select(0, column).data(), &span[(std::array{row, column})]);
    }
  }
}

TEST(Mdspan, TakesEachStridedLayout) {
  using Extents = md::extents<unsigned, 2, md::dynamic_extent>;
  std::array<double, 24> memory{};
  expect_same_elements(md::mdspan<double, Extents>(memory.data(), 3));
  expect_same_elements(md::mdspan<double, Extents, md::layout_left>(memory.data(), 3));
  expect_same_elements(md::mdspan<double, Extents, md::layout_stride>(
      memory.data(), {Extents(3), std::array<unsigned, 2>{2, 7}}));
  expect_same_elements(md::mdspan<double, Extents>(nullptr, 0));
}

TEST(Mdspan, KeepsTheDtypeAndConst) {
  const weft::bf16 number{};
  const View view = weft::from_mdspan(md::mdspan<const weft::bf16, md::extents<int>>(&number));
  EXPECT_EQ(view.data(), &number);
  EXPECT_EQ(view.rank(), 0);
  EXPECT_EQ(view.dtype(), DType::bf16);
  EXPECT_TRUE(view.is_read_only());
}

struct Negating : md::default_accessor<int> {
  using reference = int;
  static int access(const int* data, std::size_t offset) { return -data[offset]; }
};

template <class Accessor>
constexpr bool is_taken =
    requires(md::mdspan<int, md::extents<int, 1>, md::layout_right, Accessor> span) {
      weft::from_mdspan(span);
    };
static_assert(is_taken<md::default_accessor<int>> && !is_taken<Negating>);

#else
TEST(Mdspan, IsInstalled) {
  GTEST_SKIP() << "there is no experimental/mdspan, the reference implementation";
}
#endif

}  // namespace
}  // namespace test
