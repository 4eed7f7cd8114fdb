#include "tests/simulator/shared_memory.hpp"

#include <utility>

namespace test::simulator {

const char* SharedMemory::load(int thread, std::uint32_t offset, int bytes, std::byte* to) {
  if (!holds(offset, bytes)) {
    return "it is outside the block's shared memory";
  }
  for (int i = 0; i < bytes; ++i) {
    Cell& cell = cells_[offset + i];
    if (races_with(cell.write, thread)) {
      return "another thread wrote it, with no barrier between";
    }
    if (cell.write.epoch < block_start_) {
      return "nothing has written it: is a barrier missing?";
    }
    cell.read = {epoch_, races_with(cell.read, thread) ? several_threads : thread};
    to[i] = cell.value;
  }
  return nullptr;
}

const char* SharedMemory::store(int thread, std::uint32_t offset, int bytes,
                                const std::byte* from) {
  if (!holds(offset, bytes)) {
    return "it is outside the block's shared memory";
  }
  for (int i = 0; i < bytes; ++i) {
    Cell& cell = cells_[offset + i];
    if (races_with(cell.write, thread) || races_with(cell.read, thread)) {
      return "another thread used it, with no barrier between";
    }
    cell.write = {epoch_, thread};
    cell.value = from[i];
  }
  return nullptr;
}

const char* SharedMemory::add(std::uint32_t offset, std::uint32_t& value) {
  std::uint32_t before = 0;
  const char* const fault =
      load(adders, offset, sizeof(before), reinterpret_cast<std::byte*>(&before));
  const std::uint32_t sum = before + std::exchange(value, before);
  return fault != nullptr
             ? fault
             : store(adders, offset, sizeof(sum), reinterpret_cast<const std::byte*>(&sum));
}

const char* SharedMemory::receive(std::uint32_t offset, int bytes, const std::byte* from) {
  for (int i = 0; i < bytes && holds(offset, bytes); ++i) {
    const Cell& cell = cells_[offset + i];
    if (cell.write.epoch >= delivery_epoch_ || cell.read.epoch >= delivery_epoch_) {
      return "that block used it, since its last delivery";
    }
  }
  return store(delivered, offset, bytes, from);
}

}  // namespace test::simulator
