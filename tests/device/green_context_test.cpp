// weft on a share of an NVIDIA GPU, which CUDA calls a green context.
#include "backends/shared_library.hpp"
#include "tests/support/devices.hpp"
#include "tests/support/forms.hpp"

#include <cuda.h>

#if CUDA_VERSION >= 12050

namespace test {
namespace {

using weft::in;
using weft::out;
using weft::Tensor;

class GreenContexts : public DeviceTest {
 protected:
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is a function's.
#define WEFT_DRIVER(name, ...)                                                                     \
  ASSERT_EQ(reinterpret_cast<decltype(&name)>(driver.symbol(WEFT_SYMBOL_NAME(name)))(__VA_ARGS__), \
            CUDA_SUCCESS)

  /// Calls `body` with a stream of a new green context, and then with that context current and the
  /// default stream. It is given the stream, and a function that queues a long fill on it.
  template <class Body>
  void on_a_share(unsigned split_flags, Body body) {
    const weft::detail::SharedLibrary driver("the NVIDIA driver", "libcuda.so.1");
    if (driver.find("cuGreenCtxStreamCreate") == nullptr) {
      GTEST_SKIP() << "the driver has no green contexts";
    }
    CUdevResource whole{};
    CUdevResource share{};
    unsigned groups = 1;
    CUdevResourceDesc description = nullptr;
    CUgreenCtx green = nullptr;
    CUstream own = nullptr;
    CUcontext context = nullptr;
    WEFT_DRIVER(cuDeviceGetDevResource, device().index(), &whole, CU_DEV_RESOURCE_TYPE_SM);
    WEFT_DRIVER(cuDevSmResourceSplitByCount, &share, &groups, &whole, nullptr, split_flags, 8);
    WEFT_DRIVER(cuDevResourceGenerateDesc, &description, &share, 1);
    WEFT_DRIVER(cuGreenCtxCreate, &green, description, device().index(),
                CU_GREEN_CTX_DEFAULT_STREAM);
    WEFT_DRIVER(cuGreenCtxStreamCreate, &own, green, CU_STREAM_NON_BLOCKING, 0);
    WEFT_DRIVER(cuCtxFromGreenCtx, &context, green);
    const auto use = [&](CUstream handle) {
      body(weft::Stream(device(), handle), [&](const Tensor& floats, float value) {
        WEFT_DRIVER(cuMemsetD32Async, reinterpret_cast<CUdeviceptr>(floats.data()),
                    std::bit_cast<unsigned>(value), floats.size(), handle);
      });
    };
    use(own);
    WEFT_DRIVER(cuCtxPushCurrent, context);
    use(nullptr);
    WEFT_DRIVER(cuCtxPopCurrent, &context);
    WEFT_DRIVER(cuStreamDestroy, own);
    WEFT_DRIVER(cuGreenCtxDestroy, green);
  }
#undef WEFT_DRIVER
};
WEFT_ON_DEVICES(GreenContexts, gpu_names(real_device_names()));

TEST_P(GreenContexts, WorkFollowsTheCallersOwn) {
  const Tensor x(device(), weft::DType::f32, {1 << 27});
  const weft::View last = x.slice(0, x.size() - 1, x.size());
  const Tensor y(device(), weft::DType::f32, {1});
  on_a_share(0, [&](const weft::Stream& share, auto fill) {
    for (const Form& form : increment_forms()) {
      for (const float value : {1.F, 2.F, 3.F}) {
        fill(x, value);
        form.run(share, out(y), in(last));
        EXPECT_EQ(y.to_vector<float>()[0], value + 1) << form.name;
      }
    }
  });
}

TEST_P(GreenContexts, LongRowsTakeTheClustersThatFit) {
  const weft::Fusion share_of_row(
      [](weft::Value x) { return x / sum(x, weft::axes(-1), weft::keep_dims); });
  constexpr int width = 1 << 18;
  const Tensor x(device(), weft::DType::f32, {64, width});
  for (const unsigned flags : {0U, unsigned{CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING}}) {
    on_a_share(flags, [&](const weft::Stream& share, auto fill) {
      fill(x, 3);
      share_of_row(share, out(x), in(x));
      EXPECT_TRUE(x.to_vector<float>() == std::vector<float>(x.size(), 1.F / width));
      if (share.native() == nullptr) {
        fill(x, 5);
        share_of_row.prepare(device(), out(x), in(x))(share);
        EXPECT_TRUE(x.to_vector<float>() == std::vector<float>(x.size(), 1.F / width));
      }
    });
  }
}

}  // namespace
}  // namespace test

#endif
