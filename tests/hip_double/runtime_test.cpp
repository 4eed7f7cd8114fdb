// Runs weft's HIP runtime against the double. The program links it as libamdhip64.so, which is how
// PyTorch's wheels load their copy.
#include <gtest/gtest.h>

#include <functional>

#include "backends/gpu_runtime.hpp"
#include "tests/hip_double/double.hpp"
#include "weft/weft.hpp"

namespace {

using hip_double::tally_of;
using weft::Device;
using weft::DType;
using weft::in;
using weft::out;
using weft::Stream;
using weft::Tensor;

constexpr std::size_t mib = std::size_t{1} << 20;

/// The test's parameter is the GPU that it uses. The other one is the thread's current device.
class HipDouble : public testing::TestWithParam<int> {
 protected:
  void SetUp() override { ASSERT_EQ(hipSetDevice(other_), hipSuccess); }
  void TearDown() override {
    int current = -1;
    EXPECT_EQ(hipGetDevice(&current), hipSuccess);
    EXPECT_EQ(current, other_);
    EXPECT_EQ(hipGetLastError(), hipSuccess);
    EXPECT_EQ(hip_double::take_broken_rules(), std::vector<std::string>());
    hipStreamCaptureMode mode = hipStreamCaptureModeGlobal;
    EXPECT_EQ(hipThreadExchangeStreamCaptureMode(&mode), hipSuccess);
    EXPECT_EQ(mode, hipStreamCaptureModeGlobal);
  }

  static hipGraph_t captured(const Stream& stream, const std::function<void()>& work) {
    auto* const native = static_cast<hipStream_t>(stream.native());
    EXPECT_EQ(hipStreamBeginCapture(native, hipStreamCaptureModeGlobal), hipSuccess);
    work();
    hipGraph_t graph = nullptr;
    EXPECT_EQ(hipStreamEndCapture(native, &graph), hipSuccess);
    return graph;
  }

  /// Takes a workspace and gives it back, as a call does, and returns where it was.
  static void* used_workspace(const Stream& stream, std::size_t bytes) {
    auto& runtime = weft::detail::GpuRuntime::of(stream.device());
    void* const memory = runtime.allocate_in_order(GetParam(), stream.native(), bytes);
    runtime.release_in_order(GetParam(), stream.native(), memory);
    return memory;
  }

  int other_ = 1 - GetParam();
  Device gpu_ = Device::gpu(GetParam());
  Stream stream_{gpu_};
};

TEST(HipDoubleItself, RefusesAnAllocationDuringACapture) {
  hipStream_t stream = nullptr;
  hipGraph_t graph = nullptr;
  void* memory = nullptr;
  ASSERT_EQ(hipStreamCreate(&stream), hipSuccess);
  ASSERT_EQ(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal), hipSuccess);
  EXPECT_EQ(hipMalloc(&memory, 16), hipErrorStreamCaptureUnsupported);
  EXPECT_EQ(hipStreamEndCapture(stream, &graph), hipErrorStreamCaptureInvalidated);
  EXPECT_EQ(hipGetLastError(), hipErrorStreamCaptureInvalidated);
  EXPECT_EQ(hip_double::take_broken_rules().size(), 1U);
}

TEST_P(HipDouble, TheLoadedRuntimeIsUsedAndEachComputeUnitIsCounted) {
  EXPECT_EQ(Device::gpu_count(), 2);
  EXPECT_EQ(gpu_.target().compute_units, GetParam() == 0 ? 304 : 96);
  EXPECT_EQ(gpu_.target().wave_size, GetParam() == 0 ? 64 : 32);
}

TEST_P(HipDouble, MemoryIsOnItsOwnGpuAndIsFreed) {
  const std::size_t before = tally_of(GetParam()).allocated_bytes;
  {
    const std::vector<int> values{1, 2, 3};
    const Tensor x = Tensor::from(gpu_, values);
    EXPECT_GT(tally_of(GetParam()).allocated_bytes, before);
    EXPECT_EQ(x.to_vector<int>(), values);
  }
  EXPECT_EQ(tally_of(GetParam()).allocated_bytes, before);
}

TEST_P(HipDouble, AFirstCallThatNeedsWorkspaceCanBeCaptured) {
  const Tensor x(gpu_, DType::f32, {1 << 22});
  const Tensor total(gpu_, DType::f32, {1});
  const weft::JitReduce sum("sum");
  const Stream borrowed(gpu_, stream_.native());
  ASSERT_GT(sum.plan(gpu_.target(), out(total), in(x), weft::axes(0)).workspace_bytes(), 0U);
  const int launches = tally_of(GetParam()).launches;
  const auto call = [&](const Stream& stream) { sum(stream, out(total), in(x), weft::axes(0)); };
  for (const Stream& stream : {borrowed, stream_, borrowed}) {
    EXPECT_EQ(hipGraphDestroy(captured(stream, [&] { call(stream); })), hipSuccess);
    call(stream);
  }
  call(Stream(gpu_, nullptr));
  EXPECT_EQ(tally_of(GetParam()).launches, launches + 14);
}

TEST_P(HipDouble, AStreamReusesItsWorkspaceButSharesItWithNoOther) {
  const Stream second(gpu_);
  const void* const memory = used_workspace(stream_, mib);
  EXPECT_EQ(used_workspace(stream_, mib - 100), memory);
  EXPECT_NE(used_workspace(second, mib), memory);
}

TEST_P(HipDouble, AGraphKeepsItsWorkspaceUntilItEnds) {
  const void* const outside = used_workspace(stream_, mib);
  const void* last = nullptr;
  const auto take = [&] { last = used_workspace(stream_, mib); };
  hipGraph_t first_graph = captured(stream_, take);
  const void* const first = last;
  EXPECT_NE(first, outside);
  EXPECT_EQ(used_workspace(stream_, mib), outside);

  captured(stream_, take);
  EXPECT_NE(last, first);
  EXPECT_EQ(hipGraphDestroy(first_graph), hipSuccess);
  captured(stream_, take);
  EXPECT_EQ(last, first);
}

TEST_P(HipDouble, AStreamThatEndsFreesItsWorkspace) {
  const std::size_t before = tally_of(GetParam()).allocated_bytes;
  used_workspace(Stream(gpu_), mib);
  EXPECT_EQ(tally_of(GetParam()).allocated_bytes, before);
}

TEST_P(HipDouble, IdleWorkspaceGivesWayToATensor) {
  used_workspace(stream_, hip_double::gpu_bytes / 2);
  const auto bytes = static_cast<std::int64_t>(hip_double::gpu_bytes * 3 / 4);
  EXPECT_NO_THROW(Tensor(gpu_, DType::u8, {bytes}));
}

TEST_P(HipDouble, AnAllocationThatFailsSaysSoAndLeavesNoErrorBehind) {
  EXPECT_THROW(used_workspace(stream_, 2 * hip_double::gpu_bytes), weft::BackendError);
  try {
    const Tensor too_large(gpu_, DType::f32, {1 << 28});
    ADD_FAILURE() << "it was allocated";
  } catch (const weft::BackendError& error) {
    EXPECT_NE(std::string_view(error.what()).find("out of memory"), std::string_view::npos);
  }
}

INSTANTIATE_TEST_SUITE_P(Gpu, HipDouble, testing::Values(0, 1));

}  // namespace
