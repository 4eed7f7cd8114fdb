// Lays a case's operands out in a device's memory, among bytes that no call may change.
#pragma once

#include <deque>

#include "tests/differential/evaluate.hpp"

namespace test::fuzz {

/// One view and the memory around it.
struct Buffer {
  weft::Tensor memory;
  weft::View view;
  /// Such as "in0", or "out1.set2".
  std::string name;
  /// All of its bytes before the call.
  std::vector<std::uint8_t> before;
  /// For an output, what its elements must become.
  std::span<const Element> expected;
  bool is_in_list = false;
};

/// What one call left in its outputs.
struct Outcome {
  /// Empty if every byte is as it must be.
  std::string fault;
  /// The written elements that every device must give alike.
  std::vector<Number> portable;
  /// All the written elements whose values the semantics bound.
  std::vector<Number> bounded_values;
  std::int64_t exact = 0;
  std::int64_t bounded = 0;
  std::int64_t unknown = 0;
};

class Placement {
 public:
  /// The layouts are the choices whose names start with `prefix`. The data must outlast it.
  Placement(const Case& made, const Data& data, Choices& choices, std::string prefix,
            const weft::Device& device);

  const weft::Outputs& outputs() const { return outputs_; }
  const weft::Inputs& inputs() const { return inputs_; }
  const std::deque<Buffer>& buffers() const { return buffers_; }

  /// With `has_run` false, no byte at all may have changed.
  Outcome check(bool has_run) const;
  std::string describe() const;

 private:
  weft::Operand place_input(int position);
  weft::Operand place_output(int position);
  /// One buffer, or one for each set.
  std::vector<Buffer*> place_tensor(const std::string& name, DType dtype, const Shape& shape,
                                    bool is_list, unsigned repeated_axes,
                                    std::span<const Element> elements);
  weft::View place_selector(const std::string& name, const Selector& selector);
  Buffer& place(const std::string& name, DType dtype, const Shape& shape, unsigned repeated_axes,
                std::span<const Element> elements);

  const Case& case_;
  const Data& data_;
  Choices& choices_;
  std::string prefix_;
  weft::Device device_;
  std::deque<Buffer> buffers_;
  std::vector<std::vector<Buffer*>> input_buffers_;
  weft::Outputs outputs_ = weft::out();
  weft::Inputs inputs_ = weft::in();
};

}  // namespace test::fuzz
