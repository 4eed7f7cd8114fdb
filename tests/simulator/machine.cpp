#include "tests/simulator/primitives.hpp"
// The primitives must be declared before these.
#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <optional>
#include <string>

#include "core/text.hpp"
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
constexpr u32 max_shared_bytes = 48 << 10;
constexpr std::size_t stack_bytes = 128 << 10;
/// Not zero, so that a kernel must ask for it.
constexpr u32 shared_base = 1040;

enum class State : std::uint8_t { ready, at_shuffle, at_barrier, done };

struct Copy {
  u32 shared;
  std::array<std::byte, 16> bytes;
};

struct Thread {
  std::optional<Fiber> fiber;
  State state = State::done;
  u32 offered = 0;
  u32 source_lane = 0;
  u32 received = 0;
  std::vector<Copy> copies;
};

std::span<std::byte> stack_of(u32 thread) {
  thread_local std::vector<std::vector<std::byte>> stacks(max_threads);
  stacks[thread].resize(stack_bytes);
  return stacks[thread];
}

/// One launch. After a fault the block goes on to its end, since a kernel cannot be unwound.
class Execution {
 public:
  Execution(Machine& machine, Grid grid, const std::function<void()>& kernel)
      : machine_(machine), threads_(grid.threads), shared_(grid.shared_bytes) {
    for (u32 i = 0; i < grid.threads; ++i) {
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

  void run_block(u32 block) {
    block_ = block;
    shared_.start_block();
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
    } while (release_shuffles() || release_barrier());
    if (!fault_.empty()) {
      throw weft::BackendError(text_of("the simulated GPU faulted in block {}: {}", block, fault_));
    }
  }

  u32 block() const { return block_; }
  u32 thread() const { return thread_; }
  u32 threads() const { return static_cast<u32>(threads_.size()); }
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
          shared_.load(static_cast<int>(thread_), address - shared_base, bytes,
                       static_cast<std::byte*>(to)));
  }

  void store_shared(u32 address, int bytes, const void* from) {
    check("shared", address, bytes,
          shared_.store(static_cast<int>(thread_), address - shared_base, bytes,
                        static_cast<const std::byte*>(from)));
  }

 private:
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
        for (Thread& thread : wave) {
          thread.received = wave[thread.source_lane % wave_size].offered;
        }
      }
    }
    return released;
  }

  bool release_barrier() {
    shared_.pass_barrier();
    return release(threads_, State::at_barrier, "only part of the block reached a barrier");
  }

  Machine& machine_;
  std::vector<Thread> threads_;
  SharedMemory shared_;
  u32 block_ = 0;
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
      grid.shared_bytes > max_shared_bytes || u64{grid.blocks} * grid.threads >> 32 != 0) {
    throw weft::BackendError(
        text_of("the simulated GPU cannot launch {} blocks of {} threads and {} shared bytes",
                grid.blocks, grid.threads, grid.shared_bytes));
  }
  Execution execution(*this, grid, kernel);
  running = &execution;
  for (u32 block = 0; block < grid.blocks; ++block) {
    execution.run_block(block);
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

void start_copy(u32 shared, u64 global) {
  auto& copy = running->self().copies.emplace_back();
  copy.shared = shared;
  simulate_global_load(global, 16, copy.bytes.data());
}

void finish_copies() {
  for (const auto& copy : std::exchange(running->self().copies, {})) {
    simulate_shared_store(copy.shared, 16, copy.bytes.data());
  }
}

void block_barrier() {
  running->wait(State::at_barrier);
}

u32 shuffle(u32 value, u32 lane) {
  running->self().offered = value;
  running->self().source_lane = lane;
  running->wait(State::at_shuffle);
  return running->self().received;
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
