// The simulated GPU as a vendor: what vendor.hpp and vendor/ give a real one. It comes before any
// other header, and like them it includes no system header.
#pragma once

#include "weft/device/vendors/traits.hpp"

#define WEFT_COMPILER simulated_compiler
#define WEFT_HAS_GPU_COMPILER 1
#define WEFT_FN
#define WEFT_INLINE inline
#define WEFT_DEVICE inline
#define WEFT_OUTLINED
#define WEFT_KERNEL(threads) void

// Kernels from source text find these in the test program.
#pragma GCC visibility push(default)
namespace weft::detail {

inline constexpr bool has_non_temporal_access = true;
// Source text for 64 lanes takes AMD's paths, and everything else takes NVIDIA's.
#if WEFT_WAVE_SIZE == 64
inline constexpr bool has_asynchronous_copies = false;
inline constexpr u32 lanes_with_quick_shuffles = 16;
#else
inline constexpr bool has_asynchronous_copies = true;
inline constexpr u32 lanes_with_quick_shuffles = 1;
#endif

u32 thread_index();
u32 block_index();
u32 block_threads();
u32 shared_memory();
void finish_copies();
void block_barrier();
void await_mailboxes();
void send_word(u32 block, u32 mailbox, u32 address, u32 word);
void await_delivery(u32 mailbox, u32 bytes, u32 earlier);
u32 shuffle(u32 value, u32 lane);
u64 ballot(bool holds);
u32 add_shared(u32 address, u32 value);
u64 load_published(u64 address);

void simulate_copy(u32 shared, u64 global, int bytes);
void simulate_global_load(u64 address, int bytes, void* to);
void simulate_global_store(u64 address, int bytes, const void* from);
void simulate_shared_load(u32 address, int bytes, void* to);
void simulate_shared_store(u32 address, int bytes, const void* from);

}  // namespace weft::detail
#pragma GCC visibility pop

namespace weft::detail {

/// Not zero, so that a kernel which counts on zeros goes wrong.
inline u32 arbitrary_word() {
  return 0xa5c3e187;
}

inline u32 shuffle_partners(u32 value, u32 step) {
  return shuffle(value, thread_index() ^ step);
}

inline u32 count_bits(u64 bits) {
  return __builtin_popcountll(bits);
}

/// One thread runs at a time, so nothing can come between the load and the store.
template <class Word>
Word add_global(u64 address, Word value) {
  Word before = 0;
  simulate_global_load(address, sizeof(Word), &before);
  value += before;
  simulate_global_store(address, sizeof(Word), &value);
  return before;
}

inline void store_published(u64 address, u64 word) {
  simulate_global_store(address, sizeof(word), &word);
}

inline void sleep_briefly() {}
inline void end_loads() {}
inline void need_now(u32& /*word*/) {}
inline void prefetch_global(u64 /*address*/) {}
inline void open_mailboxes(u32 /*first*/) {}
inline void await_earlier_kernel() {}
inline void admit_next_kernel() {}

template <int Bytes, bool NonTemporal = false>
void load_global(u64 address, u32* words) {
  words[0] = 0;
  simulate_global_load(address, Bytes, words);
}

template <int Bytes, bool NonTemporal = false>
void store_global(u64 address, const u32* words) {
  simulate_global_store(address, Bytes, words);
}

template <int Bytes = 16>
void start_copy(u32 shared, u64 global) {
  simulate_copy(shared, global, Bytes);
}

template <int Bytes>
void load_shared(u32 address, u32* words) {
  words[0] = 0;
  simulate_shared_load(address, Bytes, words);
}

template <int Bytes>
void store_shared(u32 address, const u32* words) {
  simulate_shared_store(address, Bytes, words);
}

/// Calls a kernel with its parameters as a launch is given them.
template <class... Parameters>
void call_kernel(void (*kernel)(Parameters...), void** parameters) {
  [&]<int... Position>(Indices<Position...> /*positions*/) {
    kernel(*static_cast<const Parameters*>(parameters[Position])...);
  }(IndicesUpTo<sizeof...(Parameters)>{});
}

}  // namespace weft::detail
