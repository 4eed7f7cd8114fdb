#include "tests/support/devices.hpp"

#include <algorithm>

namespace test {

std::vector<std::string> device_names() {
  std::vector<std::string> names = {"cpu"};
  for (int index = 0; index < std::max(weft::Device::gpu_count(), 1); ++index) {
    names.push_back("gpu" + std::to_string(index));
  }
  return names;
}

std::optional<std::string> missing_compiler(const weft::Target& target) {
  const weft::View x = weft::View::placeholder(weft::DType::i32, {1});
  try {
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

void DeviceTest::SetUp() {
  if (GetParam() == "cpu") {
    return;
  }
  const int index = std::stoi(GetParam().substr(3));
  try {
    weft::Device::gpu(index);
  } catch (const weft::Error& error) {
    GTEST_SKIP() << "there is no GPU: " << error.what();
  }
  stream_ = weft::Stream(weft::Device::gpu(index));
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
