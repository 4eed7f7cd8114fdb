// PyTorch's own Jiterator strings, unchanged. export_cases.py writes them to the working folder.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>

#include "tests/support/arena.hpp"
#include "tests/support/devices.hpp"

namespace test {
namespace {

using weft::DType;
using weft::View;

constexpr const char* folder = "jiterator_cases";
constexpr const char* absent = "there are no cases: export_cases.py needs an installed PyTorch";

struct Case {
  explicit Case(const std::filesystem::path& path) {
    std::ifstream file(path);
    std::string line;
    std::getline(std::getline(std::getline(file, entry), source), line);
    std::istringstream words(line);
    kinds.assign(std::istream_iterator<std::string>(words), {});
    columns.resize(kinds.size() + 1);
    std::size_t count = 0;
    for (std::string word; file >> word;) {
      columns[count++ % columns.size()].emplace_back(std::stod(word));
    }
  }

  DType dtype(DType real) const {
    if (kinds[0] == "integer") {
      return real == DType::f32 ? DType::i32 : DType::i64;
    }
    return real;
  }

  std::vector<weft::Operand> inputs(Arena& arena, DType real) const {
    std::vector<weft::Operand> operands;
    operands.reserve(kinds.size());
    for (std::size_t i = 0; i < kinds.size(); ++i) {
      operands.push_back(kinds[i] == "int"
                             ? weft::arg(static_cast<int>(columns[i][0].real()))
                             : weft::Operand(arena.with_values(dtype(real), columns[i])));
    }
    return operands;
  }

  std::string entry;
  std::string source;
  std::vector<std::string> kinds;
  /// The inputs, then the results.
  std::vector<std::vector<Number>> columns;
};

std::vector<Case> read_cases() {
  std::vector<Case> cases;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    cases.emplace_back(file.path());
  }
  EXPECT_GE(cases.size(), 43U);
  return cases;
}

class Jiterator : public DeviceTest {
 protected:
  /// `tolerance` is relative above 1 and absolute below, since many of these functions have roots.
  void run_all(DType real, Real tolerance) const {
    if (!std::filesystem::exists(folder)) {
      GTEST_SKIP() << absent;
    }
    for (const Case& function : read_cases()) {
      const std::vector<Number>& expected = function.columns.back();
      ASSERT_FALSE(expected.empty());
      Arena arena(device());
      const View y = arena.allocate(function.dtype(real), {{expected.size()}});
      weft::JitMap(function.entry, function.source)(stream(), weft::out(y),
                                                    weft::in(function.inputs(arena, real)));
      const std::vector<Number> found = arena.current(y);
      for (std::size_t i = 0; i < found.size(); ++i) {
        const Real allowed =
            is_integer(y.dtype()) ? 0 : tolerance * std::max(1.L, std::abs(expected[i]));
        ASSERT_LE(std::abs(found[i] - expected[i]), allowed)
            << function.entry << " at " << function.columns[0][i];
      }
    }
  }
};

WEFT_ON_EACH_DEVICE(Jiterator);

TEST_P(Jiterator, InSinglePrecision) {
  run_all(DType::f32, 2e-4);
}

TEST_P(Jiterator, InDoublePrecision) {
  run_all(DType::f64, 1e-11);
}

class JiteratorStrings : public testing::TestWithParam<std::string> {};

INSTANTIATE_TEST_SUITE_P(For, JiteratorStrings, testing::Values("sm_90", "gfx942"),
                         [](const auto& named) { return named.param; });

TEST_P(JiteratorStrings, Compile) {
  const weft::Target target = weft::Target::parse(GetParam());
  if (const auto reason = std::filesystem::exists(folder) ? missing_compiler(target) : absent) {
    GTEST_SKIP() << *reason;
  }
  for (const Case& function : read_cases()) {
    Arena arena(weft::Device::host());
    const View y = View::placeholder(function.dtype(DType::f32), {function.columns[0].size()});
    const weft::JitMap map(function.entry, function.source);
    EXPECT_EQ(map.plan(target, weft::out(y), weft::in(function.inputs(arena, DType::f32)))
                  .compile()
                  .size(),
              1U);
  }
}

}  // namespace
}  // namespace test
