// weft reads the environment once, so each case runs in a new process.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::in;
using weft::out;

const weft::JitMap& twice() {
  static const weft::JitMap map("twice", "template <class T> T twice(T x) { return 2 * x; }");
  return map;
}

void compile_for(const char* target) {
  const weft::View x = weft::View::placeholder(weft::DType::f32, {4});
  twice().plan(weft::Target::parse(target), out(x), in(x)).compile();
}

void run_on_cpu() {
  std::vector<float> values(1 << 18, 1);
  const weft::View x(values.data(), {values.size()});
  twice()(weft::Stream(weft::Device::host()), out(x), in(x));
  std::cerr << "the result is " << values.back();
}

/// Prints any error of weft's, and exits with 1 after one.
[[noreturn]] void run_with(const char* variable, const char* value,
                           const std::function<void()>& call) {
  setenv(variable, value, 1);  // NOLINT(concurrency-mt-unsafe)
  try {
    call();
  } catch (const weft::Error& error) {
    std::cerr << error.what();
    std::_Exit(1);
  }
  std::_Exit(0);
}

class Environment : public testing::Test {
 protected:
  Environment() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  const testing::ExitedWithCode success{0};
  const testing::ExitedWithCode failure{1};
};

TEST_F(Environment, AMissingCompilerIsNamed) {
  EXPECT_EXIT(run_with("WEFT_NVRTC_LIBRARY", "/nowhere/nvrtc.so", [] { compile_for("sm_90"); }),
              failure, "cannot open NVRTC.*/nowhere/nvrtc.so");
  EXPECT_EXIT(run_with("WEFT_NVRTC_LIBRARY", "libm.so.6", [] { compile_for("sm_90"); }), failure,
              "has no nvrtcCreateProgram");
  EXPECT_EXIT(run_with("WEFT_HIPRTC_LIBRARY", "/nowhere/hiprtc.so", [] { compile_for("gfx942"); }),
              failure, "cannot open hipRTC.*/nowhere/hiprtc.so");
  EXPECT_EXIT(run_with("PATH", "/nowhere", run_on_cpu), failure, "cannot run a C\\+\\+ compiler");
}

TEST_F(Environment, TheCompilersNameNeverReachesAShell) {
  EXPECT_EXIT(run_with("WEFT_HOST_COMPILER", "true; c++", run_on_cpu), failure,
              "true; c\\+\\+.*No such file");
}

TEST_F(Environment, DumpsGoToStandardError) {
  EXPECT_EXIT(run_with("WEFT_DUMP", "plan, source", run_on_cpu), success,
              "T twice\\(T x\\).*input 0: f32.*the result is 2");
}

TEST_F(Environment, AValueThatMeansNothingIsRefused) {
  EXPECT_EXIT(run_with("WEFT_DUMP", "plans", run_on_cpu), failure, "WEFT_DUMP.*plans");
  EXPECT_EXIT(run_with("WEFT_SYNC", "yes", run_on_cpu), failure, "WEFT_SYNC.*yes");
}

TEST_F(Environment, TheCpuJitWorksWhereChildrenAreIgnored) {
  const auto call = [] {
    std::signal(SIGCHLD, SIG_IGN);
    run_on_cpu();
  };
  EXPECT_EXIT(run_with("LANG", "C", call), success, "the result is 2");
}

TEST_F(Environment, AForkedChildDoesNotWaitForItsParentsThreads) {
  const auto call = [] {
    run_on_cpu();
    if (fork() == 0) {
      alarm(60);
      run_on_cpu();
    } else {
      wait(nullptr);
    }
  };
  EXPECT_EXIT(run_with("LANG", "C", call), success, "the result is 2the result is 2");
}

TEST_F(Environment, SyncRefusesAPointerThatTheGpuCannotReach) {
  if (weft::Device::gpu_count() == 0) {
    GTEST_SKIP() << "there is no GPU";
  }
  const auto call = [] {
    const weft::Stream stream(weft::Device::gpu());
    const weft::Tensor y(stream.device(), weft::DType::f32, {4});
    twice()(stream, out(y), in(y));
    std::cerr << "a tensor is fine, ";
    const std::vector<float> on_host(4);
    twice()(stream, out(y), in(weft::View(on_host.data(), {4})));
    std::cerr << "and this GPU reads pageable memory";
  };
  EXPECT_EXIT(
      run_with("WEFT_SYNC", "1", call), [](int status) { return WIFEXITED(status); },
      "a tensor is fine, (twice: input 0 .* not memory that GPU 0|and this GPU reads)");
}

TEST(NoGpu, TheCpuIsBestAndAskingForAGpuSaysWhy) {
  if (weft::Device::gpu_count() != 0) {
    GTEST_SKIP() << "there is a GPU";
  }
  EXPECT_EQ(weft::Device::best(), weft::Device::host());
  EXPECT_TRUE(throws<weft::BackendError>([] { weft::Device::gpu(0); }, {WEFT_NO_GPU_REASON}));
}

}  // namespace
}  // namespace test
