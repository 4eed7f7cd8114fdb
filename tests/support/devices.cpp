#include "tests/support/devices.hpp"

#include <algorithm>
#include <cstdlib>

#include "backends/runtime.hpp"

#ifdef WEFT_SIMULATOR_PRIMITIVES
#include "tests/simulator/gpu.hpp"
#endif

namespace test {
namespace {

// The tests share their kernels, but keep them out of the user's own cache.
// NOLINTNEXTLINE(concurrency-mt-unsafe): there is no other thread yet.
[[maybe_unused]] const int cache_is_set = setenv("WEFT_CACHE_DIR", WEFT_TEST_CACHE, 0);

}  // namespace

std::vector<std::string> real_device_names() {
  std::vector<std::string> names = {"cpu"};
  for (int index = 0; index < std::max(weft::Device::gpu_count(), 1); ++index) {
    names.push_back("gpu" + std::to_string(index));
  }
  return names;
}

std::vector<std::string> device_names() {
  std::vector<std::string> names = real_device_names();
#ifdef WEFT_SIMULATOR_PRIMITIVES
  names.insert(names.end(), {"simulated_gfx942", "simulated_sm_90"});
#endif
  return names;
}

std::vector<std::string> gpu_names(std::vector<std::string> names) {
  std::erase(names, "cpu");
  return names;
}

std::optional<std::string> missing_compiler(const weft::Target& target) {
  const weft::View x = weft::View::placeholder(weft::DType::i32, {1});
  try {
    // The cache may have the kernel below from a time when there was a compiler.
    weft::detail::compiler_for(target).identity();
    weft::JitMap("zero", "template <class T> T zero() { return 0; }")
        .plan(target, weft::out(x), weft::in())
        .compile();
    return std::nullopt;
  } catch (const weft::BackendError& error) {
    return error.what();
  }
}

void compile_for_gpus(const weft::JitMap& map, const weft::Outputs& outputs,
                      const weft::Inputs& inputs, const weft::Options& options) {
  for (const char* name : {"sm_90", "gfx942"}) {
    const weft::Target target = weft::Target::parse(name);
    if (!missing_compiler(target)) {
      map.plan(target, outputs, inputs, options).compile();
    }
  }
}

weft::Device device_named(const std::string& name) {
#ifdef WEFT_SIMULATOR_PRIMITIVES
  if (constexpr std::string_view prefix = "simulated_"; name.starts_with(prefix)) {
    return simulator::gpu(name.substr(prefix.size()));
  }
#endif
  if (name != "cpu" && !name.starts_with("gpu")) {
    throw std::invalid_argument("this build has no device called " + name);
  }
  return name == "cpu" ? weft::Device::host() : weft::Device::gpu(std::stoi(name.substr(3)));
}

void DeviceTest::SetUp() {
  std::optional<weft::Device> device;
  try {
    device = device_named(GetParam());
  } catch (const weft::Error& error) {
    GTEST_SKIP() << "there is no GPU: " << error.what();
  }
  stream_ = weft::Stream(*device);
}

testing::AssertionResult contains_all(std::string_view text,
                                      std::initializer_list<std::string_view> parts) {
  for (const std::string_view part : parts) {
    if (text.find(part) == std::string_view::npos) {
      return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test
