// How a nest reaches memory on a GPU, and how its threads share a reduction.
#pragma once

#include "weft/device/math/libm.hpp"
#include "weft/device/nest/common.hpp"
#include "weft/device/teams/team.hpp"

namespace weft::detail {

template <class Stored>
WEFT_DEVICE u64 address_of(u64 base, i32 offset) {
  return base + (offset * static_cast<i64>(sizeof(Stored)));
}

/// Loads `Count` adjacent elements, `Access` bytes at a time.
template <class Stored, int Count, int Access, bool NonTemporal, int Bytes = Count * sizeof(Stored)>
WEFT_DEVICE Words<Bytes> load_window(u64 base, i32 offset) {
  Words<Bytes> window;
  load_elements<GlobalMemory, 1, Bytes, Access, NonTemporal>(address_of<Stored>(base, offset), 0,
                                                             window.word);
  return window;
}

template <class Stored, int Access, class T, int Count>
WEFT_DEVICE void store_window(u64 base, i32 offset, const Lanes<T, Count>& values) {
  constexpr int bytes = Count * sizeof(Stored);
  Words<bytes> window{};
  encode<Stored>(values, window.word);
  store_elements<GlobalMemory, 1, bytes, Access>(address_of<Stored>(base, offset), 0, window.word);
}

/// Stores the `Count` elements of each of `items`, which follow one another in memory. They pass
/// through shared memory, so that neighbouring threads store neighbouring bytes and fill whole
/// sectors. The whole block must call this.
template <class Stored, int Threads, class T, int Count>
WEFT_DEVICE void store_runs(u64 base, u32 block, u32 items, u32 room,
                            const Lanes<T, Count>& values) {
  constexpr int bytes = Count * sizeof(Stored);
  constexpr int accesses = bytes / 16;
  Words<bytes> run{};
  encode<Stored>(values, run.word);
  store_elements<SharedMemory, 1, bytes, 16>(shared_memory() + room + (thread_index() * bytes), 0,
                                             run.word);
  block_barrier();
  const u32 first_item = block * Threads;
  WEFT_UNROLL
  for (u32 i = 0; i < accesses; ++i) {
    if (const u32 access = (i * Threads) + thread_index();
        first_item + (access / accesses) < items) {
      load_shared<16>(shared_memory() + room + (access * 16), run.word);
      store_global<16>(base + (u64{first_item} * bytes) + (u64{access} * 16), run.word);
    }
  }
}

/// Each of `Count` neighbouring lanes takes in the others' totals, in pairs and then pairs of
/// pairs.
template <int Count, class Body, class Total>
WEFT_DEVICE Total exchange_totals(const Body& body, Total total) {
  WEFT_UNROLL
  for (u32 step = 1; step < Count; step *= 2) {
    total = body.combine(total, partners_value(total, step));
  }
  return total;
}

/// Leaves each wave's total in shared memory, which has a cell for each wave of the block at offset
/// `room`.
template <class Body, class Total>
WEFT_DEVICE void publish_total(const Body& body, Total total, u32 room) {
  total = exchange_totals<WEFT_WAVE_SIZE>(body, total);
  if (thread_index() % WEFT_WAVE_SIZE == 0) {
    store_value<SharedMemory>(
        total, shared_memory() + room + (thread_index() / WEFT_WAVE_SIZE * padded_size<Total>));
  }
}

/// Combines the totals that the waves of this thread's team published before the last barrier.
template <int Team, class Body, class Total>
WEFT_DEVICE Total collect_totals(const Body& body, Total /*own*/, u32 room) {
  constexpr u32 waves = Team / WEFT_WAVE_SIZE;
  const auto of_wave = [&](u32 wave) {
    const u32 cell = (thread_index() / Team * waves) + wave;
    return load_value<SharedMemory, Total>(shared_memory() + room + (cell * padded_size<Total>));
  };
  // A few waves for each lane make the lanes a power of two.
  constexpr u32 lanes = waves & (0 - waves);
  Total total = of_wave(thread_index() % lanes);
  WEFT_UNROLL
  for (u32 first = lanes; first < waves; first += lanes) {
    total = body.combine(total, of_wave(first + (thread_index() % lanes)));
  }
  return exchange_totals<lanes>(body, total);
}

/// Gives each of `Team` neighbouring threads the total of all of them. The whole block must call
/// this. A team is a power of two or whole waves, and needs `room` only if it has several waves.
template <int Team, class Body, class Total>
WEFT_DEVICE Total reduce_team(const Body& body, Total total, [[maybe_unused]] u32 room) {
  if constexpr (Team <= WEFT_WAVE_SIZE) {
    return exchange_totals<Team>(body, total);
  } else {
    publish_total(body, total, room);
    block_barrier();
    return collect_totals<Team>(body, total, room);
  }
}

/// Returns `place` if `value` is the largest or the smallest one, `best`, and else `otherwise`.
template <class T>
WEFT_DEVICE u32 place_if_best(T value, T best, u32 place, u32 otherwise) {
  return value == best || libm::isnan(value) ? place : otherwise;
}

/// Gives each thread of a team its first lane's value. That makes a result the same in all of them
/// where the order of a reducer's two totals changes its rounding.
template <int Team, class T>
WEFT_DEVICE T from_first_lane(T value) {
  return shuffle_value(value, thread_index() % WEFT_WAVE_SIZE / Team * Team);
}

}  // namespace weft::detail
