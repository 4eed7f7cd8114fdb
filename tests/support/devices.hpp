// Runs a suite on each device, and checks errors.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/weft.hpp"

namespace test {

/// "cpu", and "gpu0" onwards. There is always a "gpu0", so that a missing one shows as skipped.
std::vector<std::string> real_device_names();
/// Those, and the simulated GPUs where the tests are built with them.
std::vector<std::string> device_names();
std::vector<std::string> gpu_names(std::vector<std::string> names);

/// Throws if there is no such device.
weft::Device device_named(const std::string& name);

/// Why the target's compiler cannot be used, if it cannot.
std::optional<std::string> missing_compiler(const weft::Target& target);

/// Compiles a call for each vendor whose compiler is here, so that source which is run only on the
/// CPU is still known to be valid for GPUs.
void compile_for_gpus(const weft::JitMap& map, const weft::Outputs& outputs,
                      const weft::Inputs& inputs, const weft::Options& options = {});

class DeviceTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  const weft::Device& device() const { return stream_.device(); }
  const weft::Stream& stream() const { return stream_; }

 private:
  weft::Stream stream_{weft::Device::host()};
};

testing::AssertionResult contains_all(std::string_view text,
                                      std::initializer_list<std::string_view> parts);

/// Whether `call` throws an `Error` whose message has all of `parts`.
template <class Error>
testing::AssertionResult throws(const std::function<void()>& call,
                                std::initializer_list<std::string_view> parts) {
  try {
    call();
  } catch (const Error& error) {
    return contains_all(error.what(), parts);
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

inline testing::AssertionResult refuses(const std::function<void()>& call,
                                        std::initializer_list<std::string_view> parts) {
  return throws<weft::ArgumentError>(call, parts);
}

}  // namespace test

// NOLINTBEGIN(bugprone-macro-parentheses): `Suite` is a class name.
#define WEFT_ON_DEVICES(Suite, names)                           \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(names), \
                           [](const auto& named) { return named.param; })
#define WEFT_ON_EACH_DEVICE(Suite) WEFT_ON_DEVICES(Suite, device_names())
#define WEFT_DEVICE_SUITE(Suite)      \
  class Suite : public DeviceTest {}; \
  WEFT_ON_EACH_DEVICE(Suite)
// NOLINTEND(bugprone-macro-parentheses)
