// The same parsers under libFuzzer. An input's first byte chooses one.
#include <cstdint>
#include <fstream>

#include "tests/fuzz/parsers.hpp"

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
/// Puts the seeds in the folder that is the last argument, which libFuzzer then reads.
extern "C" int LLVMFuzzerInitialize(const int* count, char*** arguments) {
  char choice = 0;
  int number = 0;
  for (const test::fuzz::Parser& parser : test::fuzz::parsers()) {
    for (const std::string& seed : parser.seeds) {
      std::ofstream((*arguments)[*count - 1] + ("/seed-" + std::to_string(number++)))
          << choice << seed;
    }
    ++choice;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto& parsers = test::fuzz::parsers();
  if (size != 0) {
    parsers[data[0] % parsers.size()].parse({reinterpret_cast<const char*>(data) + 1, size - 1});
  }
  return 0;
}
// NOLINTEND(readability-identifier-naming)
