// Memory on a device with a model of it on the host. A test states the bytes that it expects to
// change; every other byte, in the guard zones and in the gaps between elements, must not.
#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "tests/support/reference.hpp"

namespace test {

struct Layout {
  weft::Dims shape;
  /// Dense if left out.
  std::optional<weft::Dims> strides = std::nullopt;
  /// Bytes by which the lowest element is off a 256-byte boundary.
  int misalignment = 0;
};

/// The offset of each element of `view`, in elements and in row-major order.
std::vector<std::int64_t> element_offsets(const weft::View& view);

class Arena {
 public:
  using Function = std::function<Number(std::span<const Number> inputs, std::int64_t index)>;

  explicit Arena(const weft::Device& device) : device_(device) {}

  /// Its bytes are random.
  weft::View allocate(weft::DType dtype, const Layout& layout);
  /// Holds whole numbers from 0 to 7, which every dtype has and sums of which are exact in float.
  weft::View small_values(weft::DType dtype, const Layout& layout);
  weft::View with_values(weft::DType dtype, const std::vector<Number>& values);
  /// For elements that no number describes, such as a bool's byte 0xFF.
  weft::View with_bytes(weft::DType dtype, const void* bytes, std::int64_t count);

  /// What `view` held when it was made, in row-major order.
  std::vector<Number> initial(const weft::View& view) const;
  /// What it holds on the device now.
  std::vector<Number> current(const weft::View& view) const;

  void expect(const weft::View& output, const std::vector<Number>& values);
  /// Expects `function` of the initial inputs, broadcast, and stored as a floating-point value.
  void expect(const weft::View& output, const std::vector<weft::View>& inputs,
              const Function& function);
  /// Whether the device's memory is as expected. With no expectations: that nothing was written.
  testing::AssertionResult matches() const;

 private:
  struct Buffer {
    weft::Tensor tensor;
    std::vector<std::uint8_t> initial;
  };
  struct Expectation {
    weft::View output;
    std::vector<Number> values;
  };
  using Filler = std::function<void(std::byte* element, std::int64_t index)>;

  weft::View add(weft::DType dtype, const Layout& layout, const Filler& fill);
  const Buffer& buffer_of(const weft::View& view) const;
  std::vector<std::int64_t> byte_positions(const weft::View& view) const;
  std::vector<Number> read(const weft::View& view, const std::vector<std::uint8_t>& bytes) const;

  weft::Device device_;
  Random random_{20};
  std::vector<Buffer> buffers_;
  std::vector<Expectation> expectations_;
};

}  // namespace test
