// Estimates how much code the CPU's compiler makes of a segment, which decides how long it takes.
#include <set>

#include "fusion/nest/tiling.hpp"

namespace weft::detail::fusion {
namespace {

// These are instructions, each of which handles one vector.
constexpr int for_philox_block = 60;
constexpr int for_lengthy_function = 20;
constexpr int for_byte_float_conversion = 20;

/// A float of 8 bits or fewer is converted by integer arithmetic.
int to_convert(DType dtype) {
  return kind_of(dtype) == Kind::floating && size_of(dtype) == 1 ? for_byte_float_conversion : 1;
}

/// Returns its instructions, times the bytes that they work on for each element.
int weight_of(const Scalar& scalar) {
  const int bytes = size_of(scalar.type);
  if (!scalar.op.is<Pointwise>()) {
    return bytes;
  }
  const auto& op = scalar.op.as<Pointwise>();
  if (scalar.op.is_cast() || scalar.op.is(OpId::pack_pair)) {
    return std::max(to_convert(op.type), to_convert(op.from)) *
           std::max({bytes, size_of(op.from), size_of(DType::f32)});
  }
  return (scalar.op.cost() == Cost::cheap ? 1 : for_lengthy_function) * bytes;
}

/// A bool is only a mask, unless its bits are taken.
int narrowest_within(const Scalar& scalar) {
  const DType type = scalar.op.is(OpId::bit_cast) ? scalar.op.as<Pointwise>().type : scalar.type;
  return size_of(type == DType::boolean ? DType::f32 : type);
}

}  // namespace

int vectorised_instructions(const TiledSegment& tiled) {
  const std::vector<Scalar>& scalars = tiled.work.program.scalars;
  int weight = 0;
  // A turn takes one whole vector of the narrowest elements, and so several of any wider ones.
  int narrowest = size_of(DType::f32);
  // Up to four draws share a block.
  std::set<std::pair<int, int>> philox_blocks;
  for (int id = 0; id < std::ssize(scalars); ++id) {
    const Scalar& scalar = scalars[id];
    if (!tiled.windows.is_live[id] || scalar.variables == 0) {
      continue;
    }
    weight += weight_of(scalar);
    narrowest = std::min(narrowest, narrowest_within(scalar));
    if (scalar.op.is<Random>()) {
      philox_blocks.emplace(scalar.op.as<Random>().draw,
                            scalars[scalar.arguments.back()].arguments[0]);
    }
  }
  weight += static_cast<int>(philox_blocks.size()) * for_philox_block * size_of(DType::u64);
  for (const auto* windows : {&tiled.windows.loads, &tiled.windows.stores}) {
    for (const Window& window : *windows) {
      const DType dtype = window.memory->dtype;
      narrowest = std::min(narrowest, size_of(dtype));
      weight += window.elements * to_convert(dtype) * size_of(compute_dtype(dtype));
    }
  }
  return weight / narrowest;
}

}  // namespace weft::detail::fusion
