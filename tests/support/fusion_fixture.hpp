// Runs a fusion on a few values of each input, and compares each output's bits.
#pragma once

#include "tests/support/devices.hpp"
#include "tests/support/reductions.hpp"

namespace test {

struct Column {
  weft::DType dtype;
  Group values;
};

class FusionTest : public DeviceTest {
 protected:
  template <class Function>
  testing::AssertionResult gives(Function function, const std::vector<Column>& inputs,
                                 const std::vector<Column>& outputs) const {
    return run(weft::Fusion(function), inputs, outputs);
  }

  testing::AssertionResult run(const weft::Fusion& fusion, const std::vector<Column>& inputs,
                               const std::vector<Column>& outputs) const {
    Arena arena(device());
    weft::Inputs x = weft::in();
    weft::Outputs y = weft::out();
    for (const Column& input : inputs) {
      x.push_back(arena.with_values(input.dtype, input.values));
    }
    for (const Column& output : outputs) {
      const weft::View view = arena.allocate(output.dtype, {{output.values.size()}});
      arena.expect(view, output.values);
      y.push_back(view);
    }
    fusion(stream(), y, x);
    return arena.matches();
  }
};

}  // namespace test
