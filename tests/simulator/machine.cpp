#include "tests/simulator/primitives.hpp"
// The primitives must be declared before these.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "core/support/text.hpp"
#include "tests/simulator/fiber.hpp"
#include "tests/simulator/machine.hpp"
#include "tests/simulator/shared_memory.hpp"
#include "weft/error.hpp"

namespace test::simulator {
namespace {

using weft::detail::Grid;
using weft::detail::text_of;
using weft::detail::u32;
using weft::detail::u64;

constexpr u32 max_threads = 1024;
constexpr std::size_t stack_bytes = 128 << 10;
/// Not zero, so that a kernel must ask for it.
constexpr u32 shared_base = 1040;

enum class State : std::uint8_t { ready, at_shuffle, at_barrier, at_cluster_barrier, done };

struct Copy {
  u32 shared;
  int size;
  std::array<std::byte, 16> bytes;
};

struct ClusterStore {
  u32 block;
  u32 mailbox;
  u32 address;
  u32 word;
};

struct Thread {
  std::optional<Fiber> fiber;
  State state = State::done;
  u32 offered = 0;
  u32 source_lane = 0;
  u32 received = 0;
  /// A bit for each lane that offered anything but 0 at the last shuffle.
  u64 votes = 0;
  std::vector<Copy> copies;
  /// What it waits for from the cluster.
  u32 mailbox = 0;
  u32 awaited_bytes = 0;
};

std::span<std::byte> stack_of(u32 thread) {
  thread_local std::map<u32, std::vector<std::byte>> stacks;
  return stacks.try_emplace(thread, stack_bytes).first->second;
}

/// One launch. After a fault the block goes on to its end, since a kernel cannot be unwound.
class Execution {
 public:
  Execution(Machine& machine, Grid grid, const std::function<void()>& kernel)
      : machine_(machine),
        block_threads_(grid.threads),
        threads_(std::size_t{grid.threads} * grid.cluster_blocks),
        shared_(grid.cluster_blocks, SharedMemory(grid.shared_bytes)) {
    for (u32 i = 0; i < threads_.size(); ++i) {
      threads_[i].fiber.emplace(stack_of(i), [this, &kernel] {
        while (!is_over_) {
          kernel();
          wait(State::done);
        }
      });
    }
  }
  Execution(const Execution&) = delete;
  Execution& operator=(const Execution&) = delete;
  ~Execution() {
    is_over_ = true;
    for (Thread& thread : threads_) {
      thread.fiber->resume();  // NOLINT(bugprone-unchecked-optional-access): all are made above.
    }
  }

  void run_cluster(u32 block) {
    first_block_ = block;
    has_cluster_started_ = false;
    for (SharedMemory& shared : shared_) {
      shared.start_block();
    }
    for (Thread& thread : threads_) {
      thread.state = State::ready;
      thread.copies.clear();
    }
    do {
      for (thread_ = 0; thread_ < threads_.size(); ++thread_) {
        if (self().state == State::ready) {
          self().fiber->resume();  // NOLINT(bugprone-unchecked-optional-access)
        }
      }
    } while (release_shuffles() || release_barriers() || release_cluster());
    if (!cluster_stores_.empty()) {
      fail("a block that was written to may have ended");
    }
    if (!fault_.empty()) {
      throw weft::BackendError(text_of("the simulated GPU faulted in block {}: {}", block, fault_));
    }
  }

  u32 block() const { return first_block_ + (thread_ / block_threads_); }
  u32 thread() const { return thread_ % block_threads_; }
  u32 threads() const { return block_threads_; }
  Thread& self() { return threads_[thread_]; }

  void wait(State state) {
    self().state = state;
    self().fiber->suspend();  // NOLINT(bugprone-unchecked-optional-access)
  }

  /// Null for an access that faults.
  void* global(u64 address, int bytes, bool is_store) {
    ++(is_store ? machine_.traffic.stores : machine_.traffic.loads)[bytes];
    const std::vector<Span>& spans = machine_.spans;
    const auto holds = [&](Span span) {
      return span.begin <= address && address + bytes <= span.end;
    };
    const bool in_span = spans.empty() || std::any_of(spans.begin(), spans.end(), holds);
    const bool good = check("global", address, bytes, in_span ? nullptr : "it is in no operand");
    return good ? reinterpret_cast<void*>(address) : nullptr;  // NOLINT(performance-no-int-to-ptr)
  }

  void load_shared(u32 address, int bytes, void* to) {
    check("shared", address, bytes,
          own_shared().load(static_cast<int>(thread_), address - shared_base, bytes,
                            static_cast<std::byte*>(to)));
  }

  void store_shared(u32 address, int bytes, const void* from) {
    check("shared", address, bytes,
          own_shared().store(static_cast<int>(thread_), address - shared_base, bytes,
                             static_cast<const std::byte*>(from)));
  }

  u32 add_shared(u32 address, u32 value) {
    check("shared", address, sizeof(u32), own_shared().add(address - shared_base, value));
    return value;
  }

  /// Blocks run one after another, so a word that is not there yet will never come.
  u64 load_published(u64 address) {
    u64 word = 0;
    weft::detail::simulate_global_load(address, sizeof(word), &word);
    if (word == 0) {
      fail("a block waits for one that has not started");
    }
    return word == 0 ? ~u64{0} : word;
  }

  void store_in_cluster(ClusterStore store) {
    const bool is_there = has_cluster_started_ && store.block < shared_.size();
    if (check("a cluster's", store.address, sizeof(u32),
              is_there ? nullptr : "that block may not have started")) {
      cluster_stores_.push_back(store);
    }
  }

 private:
  SharedMemory& own_shared() { return shared_[thread_ / block_threads_]; }

  void fail(const std::string& fault) { fault_ = fault_.empty() ? fault : fault_; }

  bool check(const char* memory, u64 address, int bytes, const char* fault) {
    fault = address % bytes != 0 ? "it is misaligned" : fault;
    if (fault != nullptr) {
      fail(text_of("thread {} accessed {} bytes of {} memory at {:#x}, but {}", thread_, bytes,
                   memory, address, fault));
    }
    return fault == nullptr;
  }

  /// Makes ready those of `group` that wait in `state`, which all or none of them must.
  bool release(std::span<Thread> group, State state, const char* fault) {
    const auto waiting = std::ranges::count(group, state, &Thread::state);
    if (waiting != 0 && waiting != std::ssize(group)) {
      fail(fault);
    }
    for (Thread& thread : group) {
      thread.state = thread.state == state ? State::ready : thread.state;
    }
    return waiting != 0;
  }

  bool release_shuffles() {
    const std::size_t wave_size = machine_.wave_size;
    bool released = false;
    for (std::size_t first = 0; first < threads_.size(); first += wave_size) {
      const std::span wave(&threads_[first], wave_size);
      if (release(wave, State::at_shuffle, "only part of a wave reached a shuffle")) {
        released = true;
        u64 votes = 0;
        for (std::size_t lane = 0; lane < wave_size; ++lane) {
          votes |= wave[lane].offered != 0 ? u64{1} << lane : 0;
        }
        for (Thread& thread : wave) {
          thread.received = wave[thread.source_lane % wave_size].offered;
          thread.votes = votes;
        }
      }
    }
    return released;
  }

  bool release_barriers() {
    bool released = false;
    for (std::size_t block = 0; block < shared_.size(); ++block) {
      const std::span own(&threads_[block * block_threads_], block_threads_);
      if (release(own, State::at_barrier, "only part of the block reached a barrier")) {
        released = true;
        shared_[block].pass_barrier();
      }
    }
    return released;
  }

  bool release_cluster() {
    if (!release(threads_, State::at_cluster_barrier,
                 "only part of the cluster reached a barrier")) {
      return false;
    }
    has_cluster_started_ = true;
    for (const ClusterStore& store : std::exchange(cluster_stores_, {})) {
      Thread& receiver = threads_[std::size_t{store.block} * block_threads_];
      receiver.awaited_bytes -= store.mailbox == receiver.mailbox ? sizeof(u32) : 0;
      check("a cluster's", store.address, sizeof(u32),
            shared_[store.block].receive(store.address - shared_base, sizeof(u32),
                                         reinterpret_cast<const std::byte*>(&store.word)));
    }
    for (std::size_t block = 0; block < shared_.size(); ++block) {
      if (std::exchange(threads_[block * block_threads_].awaited_bytes, 0) != 0) {
        fail("a mailbox was sent other bytes than it waits for");
      }
      shared_[block].end_delivery();
    }
    return true;
  }

  Machine& machine_;
  u32 block_threads_;
  /// Of a whole cluster.
  std::vector<Thread> threads_;
  std::vector<SharedMemory> shared_;
  std::vector<ClusterStore> cluster_stores_;
  bool has_cluster_started_ = false;
  u32 first_block_ = 0;
  u32 thread_ = 0;
  bool is_over_ = false;
  std::string fault_;
};

thread_local Execution* running = nullptr;

}  // namespace

void Machine::run(Grid grid, const std::function<void()>& kernel) {
  if (grid.blocks == 0) {
    return;
  }
  if (grid.threads == 0 || grid.threads > max_threads || grid.threads % wave_size != 0 ||
      grid.shared_bytes > shared_bytes || grid.cluster_blocks > cluster_blocks ||
      grid.blocks % grid.cluster_blocks != 0 || u64{grid.blocks} * grid.threads >> 32 != 0) {
    throw weft::BackendError(
        text_of("the simulated GPU cannot launch {} blocks of {} threads and {} shared bytes",
                grid.blocks, grid.threads, grid.shared_bytes));
  }
  Execution execution(*this, grid, kernel);
  running = &execution;
  for (u32 block = 0; block < grid.blocks; block += grid.cluster_blocks) {
    execution.run_cluster(block);
  }
}

}  // namespace test::simulator

namespace weft::detail {

using test::simulator::running;
using test::simulator::State;

u32 thread_index() {
  return running->thread();
}

u32 block_index() {
  return running->block();
}

u32 block_threads() {
  return running->threads();
}

u32 shared_memory() {
  return test::simulator::shared_base;
}

void simulate_copy(u32 shared, u64 global, int bytes) {
  auto& copy = running->self().copies.emplace_back();
  copy.shared = shared;
  copy.size = bytes;
  simulate_global_load(global, bytes, copy.bytes.data());
}

void finish_copies() {
  for (const auto& copy : std::exchange(running->self().copies, {})) {
    simulate_shared_store(copy.shared, copy.size, copy.bytes.data());
  }
}

void block_barrier() {
  running->wait(State::at_barrier);
}

void await_mailboxes() {
  running->wait(State::at_cluster_barrier);
}

void send_word(u32 block, u32 mailbox, u32 address, u32 word) {
  running->store_in_cluster({block, mailbox, address, word});
}

void await_delivery(u32 mailbox, u32 bytes, u32 /*earlier*/) {
  running->self().mailbox = mailbox;
  running->self().awaited_bytes = bytes;
  running->wait(State::at_cluster_barrier);
}

u32 shuffle(u32 value, u32 lane) {
  running->self().offered = value;
  running->self().source_lane = lane;
  running->wait(State::at_shuffle);
  return running->self().received;
}

u64 ballot(bool holds) {
  shuffle(holds ? 1 : 0, 0);
  return running->self().votes;
}

u32 add_shared(u32 address, u32 value) {
  return running->add_shared(address, value);
}

u64 load_published(u64 address) {
  return running->load_published(address);
}

void simulate_global_load(u64 address, int bytes, void* to) {
  if (const void* from = running->global(address, bytes, false)) {
    std::memcpy(to, from, bytes);
  }
}

void simulate_global_store(u64 address, int bytes, const void* from) {
  if (void* to = running->global(address, bytes, true)) {
    std::memcpy(to, from, bytes);
  }
}

void simulate_shared_load(u32 address, int bytes, void* to) {
  running->load_shared(address, bytes, to);
}

void simulate_shared_store(u32 address, int bytes, const void* from) {
  running->store_shared(address, bytes, from);
}

}  // namespace weft::detail
