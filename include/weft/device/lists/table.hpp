// The arguments of a kernel that works on many sets of a list. A table has one entry for each set.
// It is in the arguments, so a launch needs no memory and a graph keeps its own copy.
#pragma once

#include "weft/device/operands/arguments.hpp"

namespace weft::detail {

/// An entry's first word has the set's first block in its low half, and the set's number of
/// elements in its high half. Each later word is the address of one or more operands.
struct TableHead {
  u32 entries;
  u32 entry_words;
  /// For each operand, the word of an entry that has its address, or 0 if all sets share it.
  u8 word_of[(max_problem_operands + 7) / 8 * 8];
};

WEFT_INLINE constexpr int table_words(int argument_bytes, int common_bytes) {
  return (argument_bytes - common_bytes - static_cast<int>(sizeof(TableHead))) / 8;
}

/// `Common` is the arguments that the kernel would take for one set alone.
template <class Common, int Bytes>
struct ListArguments {
  Common common;
  TableHead head;
  u64 table[table_words(Bytes, sizeof(Common))];
};

#if WEFT_HAS_GPU_COMPILER
struct TableEntry {
  /// This block's number among the blocks of its set.
  u32 block;
  u32 elements;
  u32 first_word;
};

/// Finds this block's entry by binary search, and writes that set's addresses into `own`.
template <class Common, int Bytes>
WEFT_DEVICE TableEntry enter_set(const ListArguments<Common, Bytes>& arguments, Common& own) {
  const TableHead& head = arguments.head;
  u32 first_word = 0;
  for (u32 count = head.entries; count > 1; count -= count / 2) {
    const u32 middle = first_word + (count / 2 * head.entry_words);
    first_word = static_cast<u32>(arguments.table[middle]) <= block_index() ? middle : first_word;
  }
  WEFT_UNROLL
  for (u32 i = 0; i < sizeof(own.operands) / sizeof(OperandArgument); ++i) {
    if (head.word_of[i] != 0) {
      own.operands[i].payload[0] = arguments.table[first_word + head.word_of[i]];
    }
  }
  const u64 word = arguments.table[first_word];
  return {block_index() - static_cast<u32>(word), static_cast<u32>(word >> 32), first_word};
}

/// Returns how many vectors are whole in a peeled row, however long its head turns out to be.
template <int Vector>
WEFT_DEVICE u32 fewest_vectors(u32 elements, u32 longest_head) {
  return elements > longest_head ? (elements - longest_head) / Vector : 0;
}
#endif

}  // namespace weft::detail
