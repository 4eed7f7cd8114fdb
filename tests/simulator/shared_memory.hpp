#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace test::simulator {

/// One block's shared memory. It knows who has used each byte since the last barrier, so a race is
/// found whichever thread happens to run first.
class SharedMemory {
 public:
  explicit SharedMemory(std::uint32_t bytes) : cells_(bytes) {}

  void start_block() { delivery_epoch_ = block_start_ = ++epoch_; }
  void pass_barrier() { ++epoch_; }
  void end_delivery() { delivery_epoch_ = epoch_; }

  /// Both return what is wrong with the access, or null.
  const char* load(int thread, std::uint32_t offset, int bytes, std::byte* to);
  const char* store(int thread, std::uint32_t offset, int bytes, const std::byte* from);
  /// Adds atomically, and leaves the old word in `value`. Such additions do not race each other.
  const char* add(std::uint32_t offset, std::uint32_t& value);
  /// For a store from the cluster, which may have come at any time since the last delivery.
  const char* receive(std::uint32_t offset, int bytes, const std::byte* from);

 private:
  static constexpr int several_threads = -1;
  /// Every thread has waited for it.
  static constexpr int delivered = -2;
  /// Stands for all of the threads that have added to a word.
  static constexpr int adders = -3;

  struct Use {
    std::uint32_t epoch = 0;
    int thread = 0;
  };
  struct Cell {
    std::byte value{};
    Use write;
    Use read;
  };

  bool holds(std::uint32_t offset, int bytes) const {
    return std::uint64_t{offset} + bytes <= cells_.size();
  }
  bool races_with(const Use& use, int thread) const {
    return use.epoch == epoch_ && use.thread != thread && use.thread != delivered;
  }

  std::vector<Cell> cells_;
  std::uint32_t epoch_ = 0;
  std::uint32_t block_start_ = 0;
  std::uint32_t delivery_epoch_ = 0;
};

}  // namespace test::simulator
