#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <vector>

#include "weft/weft.hpp"

namespace bench {

/// The tensors of one workload, each with a copy on the host for checking.
class Buffers {
 public:
  explicit Buffers(const weft::Device& device) : device_(device) {}

  /// Returns buffers whose views have no memory, which is enough to plan a call.
  static Buffers placeholders();
  /// Returns buffers whose tensors are on the device, but are never filled or copied to the host.
  static Buffers unfilled(const weft::Device& device);

  /// Returns a new input of bell-shaped floats of variance 1, integers from 1 to 99, or fair bools.
  weft::View random(weft::DType dtype, const weft::Dims& shape);
  weft::View output(weft::DType dtype, const weft::Dims& shape);
  /// Returns a tensor that has no copy on the host, and that `bytes` does not count.
  weft::View scratch(weft::DType dtype, const weft::Dims& shape);
  /// Returns the total size of the inputs and outputs made so far.
  std::int64_t bytes() const;

  /// Fills the outputs with bytes that no workload gives: NaN, or 255.
  void poison_outputs();
  /// Copies the outputs to the host. Returns false if they have not changed since the last call.
  bool fetch_outputs();
  /// Returns the address of the first element of `view` in the host's copy.
  const std::byte* on_host(const weft::View& view) const;

 private:
  enum class Contents : std::uint8_t { no_memory, unfilled, checked };

  struct Buffer {
    weft::Tensor tensor;
    weft::Tensor copy;
    std::size_t bytes;
    bool is_output;
    std::uint64_t checksum;
  };

  weft::View unchecked(weft::DType dtype, const weft::Dims& shape);
  Buffer& add(weft::DType dtype, const weft::Dims& shape, bool is_output);
  void upload(const Buffer& buffer) const;

  weft::Device device_;
  Contents contents_ = Contents::checked;
  std::deque<Buffer> buffers_;
  std::vector<weft::Tensor> scratch_;
};

}  // namespace bench
