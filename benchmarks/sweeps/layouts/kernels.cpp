#include "benchmarks/sweeps/layouts/kernels.hpp"

#include <cstdint>

namespace bench {
namespace {

using weft::DType;
using weft::in;
using weft::out;

constexpr int max_rank = 6;

struct Copy {
  WEFT_FN float operator()(float x) const { return x; }
};

struct Add {
  WEFT_FN float operator()(float a, float b) const { return a + b; }
};

struct Fill {
  std::uint32_t seed;
  bool is_random;

  WEFT_FN std::uint8_t operator()(std::uint32_t index) const {
    std::uint32_t bits = (index + (seed << 20)) * 0x9e3779b1;
    bits = (bits ^ (bits >> 15)) * 0x85ebca6b;
    return is_random ? (bits >> 8) % 100 : 255;
  }
};

struct Elements {
  const void* first;
  DType dtype;
  std::int64_t strides[max_rank];

  WEFT_FN float at(std::int64_t offset) const {
    switch (dtype) {
      case DType::u8:
        return static_cast<const std::uint8_t*>(first)[offset];
      case DType::f16:
        return static_cast<const weft::f16*>(first)[offset];
      case DType::bf16:
        return static_cast<const weft::bf16*>(first)[offset];
      default:
        return static_cast<const float*>(first)[offset];
    }
  }
};

struct Check {
  int rank;
  int count;
  std::uint32_t extents[max_rank];
  Elements operands[3];
  int* is_wrong;

  WEFT_FN float value(int operand, std::uint32_t index) const {
    std::int64_t offset = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      offset += index % extents[axis] * operands[operand].strides[axis];
      index /= extents[axis];
    }
    return operand < count ? operands[operand].at(offset) : 0;
  }

  WEFT_FN bool operator()(std::uint32_t index) const {
    if (value(0, index) != value(1, index) + value(2, index)) {
      *is_wrong = 1;
    }
    return false;
  }
};

}  // namespace

weft::Launch prepare_sum(const weft::Device& device, const weft::View& output,
                         std::span<const weft::View> inputs, const weft::Options& options) {
  return inputs.size() == 1
             ? weft::prepare_map<std::uint8_t>(device, out(output), in(inputs), Copy{}, options)
             : weft::prepare_map<std::uint8_t>(device, out(output), in(inputs), Add{}, options);
}

void fill(const weft::Stream& stream, const weft::View& dense, std::optional<int> seed) {
  weft::map_indexed(stream, out(dense), in(),
                    Fill{static_cast<std::uint32_t>(seed.value_or(0)), seed.has_value()});
}

bool sum_is_right(const weft::Stream& stream, const weft::View& output,
                  std::span<const weft::View> inputs, void* scratch) {
  const weft::Tensor is_wrong = weft::Tensor::from(stream.device(), std::vector<int>{0});
  Check check{output.rank(), 1 + static_cast<int>(inputs.size()), {}, {}, is_wrong.data<int>()};
  for (int i = 0; i < check.count; ++i) {
    const weft::View& view = i == 0 ? output : inputs[i - 1];
    check.operands[i] = {view.data(), view.dtype(), {}};
    for (int axis = 0; axis < check.rank; ++axis) {
      check.extents[axis] = static_cast<std::uint32_t>(view.shape()[axis]);
      check.operands[i].strides[axis] = view.strides()[axis];
    }
  }
  weft::map_indexed(stream, out(weft::View(scratch, DType::boolean, {output.size()})), in(), check);
  return is_wrong.to_vector<int>()[0] == 0;
}

}  // namespace bench
