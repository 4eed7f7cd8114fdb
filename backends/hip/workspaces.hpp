// One GPU's workspaces, in plain device memory. HIP's stream-ordered pool would do this job, but
// ROCm 7 cannot create one during a capture, and on some GPUs it has lost live data.
#pragma once

#include <atomic>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "backends/hip/api.hpp"

namespace weft::detail::hip {

/// A block of memory serves only the stream that first asked for it, whose order then protects it.
/// The GPU must be current for each call.
class Workspaces : Pinned {
 public:
  Workspaces(const Api& api, std::size_t gpu_bytes) : api_(api), most_idle_bytes_(gpu_bytes / 8) {}

  void* take(hipStream_t stream, std::size_t bytes);
  /// The memory may still be used by the work that is queued on its stream.
  void give_back(void* memory);

  /// Frees the blocks of a stream that is about to be destroyed.
  void free_blocks_of(hipStream_t stream);
  /// Frees each block that no call and no graph has, and returns whether there was one. This waits
  /// for the GPU.
  bool free_idle_blocks();

 private:
  /// Says whose a block is.
  struct Owner {
    hipStream_t stream;
    /// Is set only for hipStreamPerThread, which is one handle for many streams.
    std::thread::id thread;

    bool operator==(const Owner&) const = default;
  };

  struct Capture {
    unsigned long long id;
    hipGraph_t graph;
  };

  struct Block {
    Owner owner{};
    void* memory = nullptr;
    std::size_t bytes = 0;
    bool is_lent = true;
    /// Follows the last use, since a new stream may get the handle of one whose work still runs.
    hipEvent_t last_use = nullptr;
    /// Is set if the block is for graphs, and says which capture has it.
    std::optional<unsigned long long> capture_id;
    std::atomic<bool> graph_has_ended = false;
  };

  std::optional<Capture> capture_on(hipStream_t stream) const;
  Block* lend_idle_block(const Owner& owner, std::size_t bytes,
                         const std::optional<Capture>& capture);
  Block& lend_new_block(const Owner& owner, std::size_t bytes, bool is_for_graph);
  void hand_to_graph(Block& block, const Capture& capture) const;
  template <class Condition>
  bool free_idle_blocks_if(Condition is_chosen);

  const Api& api_;
  /// Idle blocks beyond this much are freed when another is needed, so that others can have them.
  std::size_t most_idle_bytes_;
  std::mutex mutex_;
  /// The block that was given back last comes first.
  std::list<Block> blocks_;
};

}  // namespace weft::detail::hip
