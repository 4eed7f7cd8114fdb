#include "backends/hip/workspaces.hpp"

#include <algorithm>
#include <bit>

#include "core/support/text.hpp"

namespace weft::detail::hip {
namespace {

/// Nothing tells when a borrowed stream ends, so blocks beyond this many are taken to be forgotten.
constexpr int most_idle_blocks = 64;
constexpr std::size_t smallest_block_bytes = 4096;

// These are hipUserObjectNoDestructorSync and hipGraphUserObjectMove, which ROCm 5.2 lacks.
constexpr unsigned ends_on_any_thread = 1;
constexpr unsigned moves_the_reference = 1;

}  // namespace

void* Workspaces::take(hipStream_t stream, std::size_t bytes) {
  const RelaxedCapture relaxed(api_);
  const std::optional<Capture> capture = capture_on(stream);
  const Owner owner{stream,
                    stream == hipStreamPerThread ? std::this_thread::get_id() : std::thread::id()};
  Block* block = lend_idle_block(owner, bytes, capture);
  if (block == nullptr) {
    block = &lend_new_block(owner, bytes, capture.has_value());
  } else if (!capture) {
    api_.check(api_.hipStreamWaitEvent(stream, block->last_use, 0), "reuse a workspace");
  }
  if (capture && block->capture_id != capture->id) {
    hand_to_graph(*block, *capture);
  }
  return block->memory;
}

void Workspaces::give_back(void* memory) {
  const std::lock_guard lock(mutex_);
  const auto block = std::ranges::find(blocks_, memory, &Block::memory);
  if (!block->capture_id) {
    api_.check(api_.hipEventRecord(block->last_use, block->owner.stream), "release a workspace");
  }
  block->is_lent = false;
  blocks_.splice(blocks_.begin(), blocks_, block);
}

template <class Condition>
bool Workspaces::free_idle_blocks_if(Condition is_chosen) {
  std::list<Block> chosen;
  {
    const std::lock_guard lock(mutex_);
    for (auto next = blocks_.begin(); next != blocks_.end();) {
      const auto block = next++;
      if (!block->is_lent && !block->capture_id && is_chosen(*block)) {
        chosen.splice(chosen.end(), blocks_, block);
      }
    }
  }
  const RelaxedCapture relaxed(api_);
  for (const Block& block : chosen) {
    // hipFree first waits for the work that may use the memory.
    api_.succeeded(api_.hipFree(block.memory));
    api_.succeeded(api_.hipEventDestroy(block.last_use));
  }
  return !chosen.empty();
}

void Workspaces::free_blocks_of(hipStream_t stream) {
  free_idle_blocks_if([&](const Block& block) { return block.owner.stream == stream; });
}

bool Workspaces::free_idle_blocks() {
  return free_idle_blocks_if([](const Block& /*block*/) { return true; });
}

std::optional<Workspaces::Capture> Workspaces::capture_on(hipStream_t stream) const {
  hipStreamCaptureStatus status = hipStreamCaptureStatusNone;
  Capture capture{};
  // The default stream cannot be captured.
  if (stream != nullptr) {
    api_.check(api_.hipStreamGetCaptureInfo_v2(stream, &status, &capture.id, &capture.graph,
                                               nullptr, nullptr),
               "query the stream");
  }
  return status == hipStreamCaptureStatusNone ? std::nullopt : std::optional(capture);
}

/// A graph may be replayed on any stream, so it shares its blocks with no other work. Once it has
/// ended they serve only later captures of the same stream and are never freed, because HIP does
/// not count an executable that was updated from the graph as keeping it alive.
Workspaces::Block* Workspaces::lend_idle_block(const Owner& owner, std::size_t bytes,
                                               const std::optional<Capture>& capture) {
  const std::lock_guard lock(mutex_);
  Block* smallest = nullptr;
  for (Block& block : blocks_) {
    const bool is_available =
        !block.is_lent && block.owner == owner &&
        (capture ? block.capture_id == capture->id || block.graph_has_ended : !block.capture_id);
    if (is_available && block.bytes >= bytes &&
        (smallest == nullptr || block.bytes < smallest->bytes)) {
      smallest = &block;
    }
  }
  if (smallest != nullptr) {
    smallest->is_lent = true;
  }
  return smallest;
}

Workspaces::Block& Workspaces::lend_new_block(const Owner& owner, std::size_t bytes,
                                              bool is_for_graph) {
  if (!is_for_graph) {
    int idle_blocks = 0;
    std::size_t idle_bytes = 0;
    free_idle_blocks_if([&](const Block& idle) {
      idle_bytes += idle.bytes;
      return ++idle_blocks > most_idle_blocks || idle_bytes > most_idle_bytes_;
    });
  }
  // The list holds the block where it will stay, but hides it from other threads until it is whole.
  std::list<Block> made(1);
  Block& block = made.front();
  block.owner = owner;
  // Rounding up lets a few blocks serve calls whose sizes keep changing.
  block.bytes = std::bit_ceil(std::max(bytes, smallest_block_bytes));
  if (!api_.succeeded(api_.hipMalloc(&block.memory, block.bytes))) {
    free_idle_blocks();
    block.bytes = bytes;
    api_.check(api_.hipMalloc(&block.memory, bytes),
               text_of("allocate a workspace of {} bytes", bytes));
  }
  if (!is_for_graph) {
    const hipError_t status = api_.hipEventCreateWithFlags(&block.last_use, hipEventDisableTiming);
    if (status != hipSuccess) {
      api_.succeeded(api_.hipFree(block.memory));
      api_.fail(status, "create an event");
    }
  }
  const std::lock_guard lock(mutex_);
  blocks_.splice(blocks_.begin(), made);
  return block;
}

void Workspaces::hand_to_graph(Block& block, const Capture& capture) const {
  block.capture_id = capture.id;
  block.graph_has_ended = false;
  if (api_.create_user_object == nullptr) {
    return;
  }
  const auto end = [](void* ended) { static_cast<Block*>(ended)->graph_has_ended = true; };
  constexpr const char* action = "give a workspace to a graph";
  void* object = nullptr;
  api_.check(api_.create_user_object(&object, &block, end, 1, ends_on_any_thread), action);
  api_.check(api_.give_user_object(capture.graph, object, 1, moves_the_reference), action);
}

}  // namespace weft::detail::hip
