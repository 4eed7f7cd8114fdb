// Brings a block of an operand to a CPU loop, dense and in the loop's own dtype, and back.
#pragma once

#include "core/problem.hpp"
#include "kernels/cpu/block_copy.hpp"
#include "weft/device/map/loop.hpp"

namespace weft::detail::host {

/// How one operand reaches the loop.
struct Route {
  Route(const ProblemOperand& given, DType kernel_dtype, BlockStrides block_strides);

  bool is_dense(Block block) const {
    return operand->is_tensor() && !operand->is_packed && strides.column == stored_size &&
           (block.rows == 1 || strides.row == block.columns * stored_size);
  }

  const ProblemOperand* operand;
  BlockStrides strides;
  int stored_size;
  int kernel_size;
  /// This is null if the loop takes the stored dtype as it is.
  HostLoop convert = nullptr;
  /// Whether this is an output whose stores go around the cache.
  bool is_streamed = false;
  /// Whether its blocks are asked for ahead of their turn.
  bool is_prefetched = false;
  /// An output that is also an input goes through a buffer, since the loop assumes no aliasing.
  bool is_also_input = false;
};

/// One thread's buffers for one operand.
class BlockBuffers {
 public:
  static constexpr i64 alignment = 64;

  /// Takes room for `capacity` elements from `arena`. It takes no more than `most_bytes`.
  BlockBuffers(const Route& route, i64 capacity, std::byte*& arena);
  static i64 most_bytes(const Route& route, i64 capacity) {
    return (capacity * (route.stored_size + route.kernel_size)) + (2 * alignment);
  }

  /// Returns where the loop is to read or write the block at `address`.
  void* place(u64 address, Block block) {
    // A broadcast input is often the same block again.
    if (address != address_ || block != block_) {
      address_ = address;
      block_ = block;
      placed_ = route_.operand->use == Use::output ? place_output() : stage_input();
    }
    return placed_;
  }

  /// Returns where the loop is to write an output's block that a selector discards.
  void* scratch() const { return converted_; }

  /// Moves an output's block to its place in memory, after the loop has run.
  void write_back() const;

 private:
  void* stage_input() const;
  void* place_output() const;
  void write_indices() const;

  const Route& route_;
  std::byte* stored_;
  std::byte* converted_;
  u64 address_ = 0;
  Block block_{};
  void* placed_ = nullptr;
};

}  // namespace weft::detail::host
