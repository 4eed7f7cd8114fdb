// Gathers a thread's loads and stores into few, wide accesses. Elements whose offsets differ by a
// constant are neighbours in every thread, whichever views they came through.
#pragma once

#include "fusion/nest/thread_work.hpp"

namespace weft::detail::fusion {

/// An aligned stretch of memory that one thread reads or writes.
struct Window {
  const Stored* memory;
  /// In elements.
  Affine offset;
  int elements;
  /// The bytes of one access, which are fewer than the window's only for a misaligned complex
  /// number.
  int access_bytes;
  /// For each of its elements, the load or the store, or -1 for one that a load does not need.
  std::vector<int> members;

  /// It is a store of several accesses, which neighbouring threads' windows follow with no gap. It
  /// goes through shared memory.
  bool is_run = false;

  int bytes() const { return elements * size_of(memory->dtype); }
};

struct Windows {
  explicit Windows(const ThreadWork& work);

  /// For each scalar, whether some store or accumulator needs it.
  std::vector<bool> is_live;
  std::vector<bool> is_atom_live;
  /// Live divisions that have one divisor and are done together, by each of their scalars.
  std::map<int, std::vector<int>> division_batches;
  /// For each scalar, whether it is only rounded to a float of at most 8 bits.
  std::vector<bool> is_coarse;
  /// Live folds of one row and round, which share a barrier, by each of their scalars.
  std::map<int, std::vector<int>> fold_batches;
  std::vector<Window> loads;
  std::vector<Window> stores;
  /// Their members are accumulators, each of which is a part of a rider that keeps some axes.
  std::vector<Window> parts;
};

}  // namespace weft::detail::fusion
