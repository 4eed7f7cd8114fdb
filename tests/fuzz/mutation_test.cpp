// A short and repeatable run of each fuzzer, with no guidance.
#include <gtest/gtest.h>

#include <random>

#include "tests/fuzz/parsers.hpp"

namespace test {
namespace {

std::string mutated(std::mt19937_64& random, std::string bytes) {
  for (auto changes = 1 + (random() % 3); changes > 0 && !bytes.empty(); --changes) {
    const std::size_t at = random() % bytes.size();
    const std::size_t length = 1 + (random() % 8);
    switch (random() % 8) {
      case 0:
        bytes.erase(at, length);
        break;
      case 1:
        bytes.insert(at, bytes.substr(random() % bytes.size(), length));
        break;
      case 2:
        bytes.replace(at, length, length, random() % 2 == 0 ? '\0' : '\xff');
        break;
      case 3:
        bytes[at] = static_cast<char>(random());
        break;
      default:
        bytes[at] = static_cast<char>(bytes[at] ^ (1 << random() % 8));
    }
  }
  return bytes;
}

class Mutated : public testing::TestWithParam<fuzz::Parser> {};

TEST_P(Mutated, InputsAreReadOrRefused) {
  const fuzz::Parser& parser = GetParam();
  std::mt19937_64 random(9);
  constexpr int trials = 1500;
  int accepted = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const std::string& seed = parser.seeds[trial % parser.seeds.size()];
    ASSERT_TRUE(trial >= std::ssize(parser.seeds) || parser.parse(seed)) << "seed " << trial;
    accepted += parser.parse(mutated(random, seed)) ? 1 : 0;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, trials);
}

INSTANTIATE_TEST_SUITE_P(Of, Mutated, testing::ValuesIn(fuzz::parsers()),
                         [](const auto& named) { return named.param.name; });

}  // namespace
}  // namespace test
