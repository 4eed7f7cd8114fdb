// weft reads the environment once, so each case runs in a new process.
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>

#include "backends/gpu_presence.hpp"
#include "tests/support/cache_fixture.hpp"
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
  // NOLINTBEGIN(concurrency-mt-unsafe)
  setenv("WEFT_CACHE_MAX_BYTES", "0", 1);
  setenv(variable, value, 1);
  // NOLINTEND(concurrency-mt-unsafe)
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

/// The third line of its source has an unused variable, and the fourth an assertion.
void run_checked(float value) {
  const weft::JitMap checked(
      "checked",
      "template <class T>\nT checked(T x) {\n  int spare;\n  assert(x > 0);\n  return x;\n}");
  // This one's code is mended for a fault of ptxas, and so is compiled twice.
  const weft::JitMap mended("f", "int f(int a, int b, int c) { return max(max(-a, b), c); }");
  const weft::View x = weft::View::placeholder(weft::DType::i32, {4});
  for (const char* name : {"sm_90", "gfx942"}) {
    if (const weft::Target target = weft::Target::parse(name); !missing_compiler(target)) {
      checked.plan(target, out(x), in(x)).compile();
      mended.plan(target, out(x), in(x, x, x)).compile();
    }
  }
  checked(weft::Stream(weft::Device::host()), out(weft::View(&value, {})), in(value));
}

TEST_F(Environment, DebugWarnsAndAssertsAtTheUsersLine) {
  EXPECT_EXIT(run_with("WEFT_DEBUG", "1", [] { run_checked(1); }), success,
              "weft_map_checked-[0-9a-f]+/user-source:3:.*spare");
  EXPECT_EXIT(run_with("WEFT_DEBUG", "1", [] { run_checked(-1); }),
              testing::KilledBySignal(SIGABRT), "user-source:4: .*x > 0");
  EXPECT_EXIT(run_with("WEFT_DEBUG", "0", [] { run_checked(-1); }), success, "^$");
}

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
  EXPECT_EXIT(run_with("WEFT_NO_COMPILE", "on", run_on_cpu), failure, "WEFT_NO_COMPILE.*on");
  for (const char* size : {"1G", "-1", "99999999999999999999"}) {
    EXPECT_EXIT(run_with("WEFT_CACHE_MAX_BYTES", size, run_on_cpu), failure, "MAX_BYTES.*bytes");
  }
}

TEST_F(Environment, TheCachesSettingsComeFromIt) {
  const auto show = [](const std::vector<std::pair<const char*, const char*>>& variables) {
    // NOLINTBEGIN(concurrency-mt-unsafe)
    for (const char* name : {"WEFT_CACHE_DIR", "XDG_CACHE_HOME", "HOME"}) {
      unsetenv(name);
    }
    return [=] {
      for (const auto& [name, value] : variables) {
        setenv(name, value, 1);
      }
      // NOLINTEND(concurrency-mt-unsafe)
      const weft::CacheSettings settings = weft::cache_settings();
      std::cerr << '[' << settings.folder << "] [" << settings.shipped_folder << "] "
                << settings.max_bytes << ' ' << settings.allow_compiles << ' ';
    };
  };
  const char* const size = "WEFT_CACHE_MAX_BYTES";
  EXPECT_EXIT(run_with(size, "5", show({{"HOME", "/h"}})), success, "\\[/h/.cache/weft] \\[] 5 1");
  EXPECT_EXIT(run_with(size, "", show({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}})), success,
              "\\[/x/weft] \\[] 268435456 1");
  EXPECT_EXIT(
      run_with("WEFT_NO_COMPILE", "1",
               show({{"HOME", "/h"}, {"WEFT_CACHE_DIR", "/c"}, {"WEFT_SHIPPED_CACHE_DIR", "/s"}})),
      success, "\\[/c] \\[/s] 0 0");
  const auto with_no_home = [&] {
    show({})();
    run_on_cpu();
  };
  EXPECT_EXIT(run_with(size, "", with_no_home), success, "\\[] \\[] .*the result is 2");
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

/// Works as Device::best(), but prints nothing on a machine whose GPU this build cannot use.
weft::Device quietly_best_device() {
  return weft::Device::gpu_count() > 0 ? weft::Device::gpu() : weft::Device::host();
}

void run_on_best_device() {
  const weft::Stream stream(quietly_best_device());
  const weft::Tensor x = weft::Tensor::from(stream.device(), std::vector<float>(1 << 24, 1));
  twice()(stream, out(x), in(x));
  std::cerr << "the result is " << x.to_vector<float>().back();
}

TEST_F(Environment, AShippedGpuKernelIsUsedWithNoCompilerInstalled) {
  const auto target = [] {
    return weft::Device::gpu_count() > 0 ? weft::Device::gpu().target()
                                         : weft::Target::parse("sm_90");
  };
  // Other processes do what needs the compiler, so that the last has not yet read its environment.
  if (const std::string reason =
          Child([] {
            return missing_compiler(weft::Target::parse("sm_90")).value_or("");
          }).result();
      !reason.empty()) {
    GTEST_SKIP() << reason;
  }
  const auto call = [&] {
    const weft::detail::host::ScratchFolder shipped;
    std::cerr << Child([&] {
                   weft::warm_up(shipped.path("."), 1, 1 << 24, [&](std::int64_t extent) {
                     const weft::View x = weft::View::placeholder(weft::DType::f32, {extent});
                     return twice().plan(target(), out(x), in(x));
                   });
                   return "";
                 }).result();
    // NOLINTBEGIN(concurrency-mt-unsafe)
    setenv("WEFT_SHIPPED_CACHE_DIR", shipped.path(".").c_str(), 1);
    setenv("WEFT_NVRTC_LIBRARY", "/nowhere", 1);
    setenv("WEFT_HIPRTC_LIBRARY", "/nowhere", 1);
    // NOLINTEND(concurrency-mt-unsafe)
    if (weft::Device::gpu_count() > 0) {
      run_on_best_device();
    } else {
      compile_for("sm_90");
    }
    std::cerr << ", from disk " << weft::cache_counters().disk_hits;
  };
  EXPECT_EXIT(run_with("LANG", "C", call), success, "^(the result is 2)?, from disk 1$");
}

TEST_F(Environment, AnExitJustAfterALaunchOrAnErrorIsSilent) {
  const auto launch_and_exit = [](bool with_error) {
    static const weft::Stream stream(quietly_best_device());
    static const weft::Tensor x = weft::Tensor::from(stream.device(), std::vector<float>(1 << 24));
    static const weft::Launch launch = twice().prepare(stream.device(), out(x), in(x));
    launch(stream);
    const bool failed =
        with_error &&
        throws<weft::BackendError>(
            [] { weft::Tensor(stream.device(), weft::DType::u8, {1LL << 39, 1 << 11}); }, {});
    std::exit(failed ? 8 : 7);  // NOLINT(concurrency-mt-unsafe)
  };
  EXPECT_EXIT(launch_and_exit(false), testing::ExitedWithCode(7), "^$");
#ifndef __SANITIZE_ADDRESS__  // It warns of the allocation that fails.
  EXPECT_EXIT(launch_and_exit(true), testing::ExitedWithCode(8), "^$");
#endif
}

TEST(NoGpu, TheCpuIsBestAndAskingForAGpuSaysWhy) {
  if (weft::Device::gpu_count() != 0) {
    GTEST_SKIP() << "there is a GPU";
  }
  EXPECT_EQ(weft::Device::best(), weft::Device::host());
  EXPECT_TRUE(throws<weft::BackendError>([] { weft::Device::gpu(0); }, {WEFT_NO_GPU_REASON}));
}

TEST(NoGpu, OnlyAGpuThatIsPresentIsWorthAWarning) {
  const weft::detail::host::ScratchFolder devices;
  EXPECT_EQ(weft::detail::unused_gpu_warning("no driver", devices.path(".")), "");
  std::ofstream(devices.path("kfd")).close();
  EXPECT_EQ(weft::detail::unused_gpu_warning("no driver", devices.path(".")),
            "weft: using the CPU, although this machine has an AMD GPU: no driver\n");
}

}  // namespace
}  // namespace test
