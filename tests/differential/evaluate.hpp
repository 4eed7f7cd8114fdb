// The reference: a case's data, and what each of its outputs must hold.
#pragma once

#include "tests/differential/element.hpp"

namespace test::fuzz {

/// In row-major order.
using Elements = std::vector<Element>;

/// Indices or flags or counts.
struct Selector {
  Shape shape;
  std::vector<Real> values;
};

struct InputData {
  /// Of the tensor in memory, which for an indexed input is the one that it picks from.
  Shape shape;
  Elements elements;
  Selector indices;
};

struct OutputData {
  Shape shape;
  /// One that does not exist must be left as it was.
  Elements elements;
  Selector indices;
  Selector mask;
  /// What an accumulated output has before the call.
  Elements held;
};

struct Data {
  /// With `evaluates` false it has the shapes alone, which is all that a plan needs.
  Data(const Case& made, std::uint64_t seed, bool evaluates);

  bool is_evaluated;
  /// Whether a wrong position or draw would show in an output. A maximum or a comparison can hide
  /// it.
  bool shows_positions = true;
  std::vector<InputData> inputs;
  std::vector<OutputData> outputs;
};

}  // namespace test::fuzz
