// Runs one case on some devices, and makes a case that fails as small as it can.
#pragma once

#include <chrono>

#include "tests/differential/coverage.hpp"

namespace test::fuzz {

struct Verdict {
  /// Empty if the case passed, or is not valid. It starts with its kind and a colon.
  std::string fault;
  /// The case, its layouts and its plan, where it failed.
  std::string details;
  /// On the first device.
  Pairs pairs;
  /// The elements that were compared, on all devices.
  std::int64_t exact = 0;
  std::int64_t bounded = 0;
  std::int64_t unknown = 0;
};

/// The pairs that the case would reach. It makes every choice, but compiles and runs nothing.
Pairs foresee(Choices& choices, const weft::Device& device);

/// Compares each device's results with the reference, and with the first device's.
Verdict try_case(Choices& choices, std::span<const weft::Device> devices);

/// The simplest choices found in time that fail in the same kind of way.
Choices shrink(Choices failing, std::span<const weft::Device> devices,
               std::chrono::seconds patience);

}  // namespace test::fuzz
