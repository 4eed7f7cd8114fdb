// A row kernel as a tree of statements. build_kernel makes it, synchronise gives it its barriers
// and its places in shared memory, and an emitter turns it into source.
#pragma once

#include "fusion/schedule/program.hpp"
#include "kernels/rows/variant.hpp"
#include "weft/target.hpp"

namespace weft::detail::fusion {

/// The lanes that something is for: those of the kept values, of the row's vectors, or of the
/// elements left over.
enum class LaneSet : u8 { row, vectors, singles };

struct Allocation {
  enum class Kind : u8 {
    fetched,  ///< Registers: an input in its stored type, for each slot.
    held,     ///< Registers: a value's lanes, for each slot.
    lanes,    ///< Registers: a value's lanes.
    totals,   ///< Registers: a reduction's accumulators.
    saved,    ///< A CPU thread's buffer: a value for each element of the row.
    table,    ///< Shared memory of a fixed size: a total from each wave.
    inbox,    ///< The same, from each block of the cluster.
    staged,   ///< Shared memory that grows with the row: an input in its stored type.
  };

  Kind kind;
  LaneSet set;
  /// The instruction that it is for, which gives its type.
  int value;
  /// In shared memory. For `staged`, of one slot.
  i64 bytes = 0;
  /// For `saved`, the bytes that each element has in the buffers before this one.
  i64 offset = -1;

  bool is_shared() const { return kind >= Kind::table; }
};

struct Statement {
  /// `rules` says what each takes.
  enum class Kind : u8 {
    for_chunks,
    for_slots,
    for_lanes,
    if_present,
    allocate,
    compute,
    read,
    write,
    load,
    fetch,
    stage,
    unstage,
    prefetch,
    save,
    restore,
    convert,
    accumulate,
    store,
    reduce_wave,
    broadcast_wave,
    publish,
    forward,
    collect,
    finish,
    // Only synchronise adds these.
    finish_copies,
    block_barrier,
    await_inboxes,
    open_mailboxes,
    await_mailboxes,
  };

  Kind kind;
  LaneSet set = LaneSet::row;
  /// Allocations, or -1.
  int target = -1;
  int source = -1;
  /// An instruction of the program, or for `store` an output.
  int value = -1;
  /// Between the blocks of a cluster: the number of the exchange, and the bytes of a row's totals.
  int exchange = 0;
  int bytes = 0;
  std::vector<Statement> body = {};  // NOLINT(readability-redundant-member-init)
};

using Statements = std::vector<Statement>;

struct StatementRule {
  const char* name;
  /// A bit for each kind of allocation that may stand there, or 0 if none does.
  unsigned targets;
  unsigned sources;
};

const StatementRule& rule_of(Statement::Kind kind);

struct Kernel {
  const Program& program;
  const RowVariant& variant;
  std::vector<Allocation> allocations;
  Statements body;
  bool is_synchronised = false;

  int operand_of(int load) const {
    return static_cast<int>(program.results.size()) + program[load].input();
  }
};

const char* name_of(LaneSet set);
/// Such as "totals3".
std::string name_of(const Kernel& kernel, int allocation);
std::string print(const Kernel& kernel);

Kernel build_kernel(const Program& program, const RowVariant& variant);
void synchronise(Kernel& kernel);
/// Throws a std::logic_error where a pass has broken a rule.
void verify(const Kernel& kernel);
/// These return what follows the user's text.
std::string emit_cpu_kernel(const Kernel& kernel);
std::string emit_gpu_kernel(const Kernel& kernel);

}  // namespace weft::detail::fusion
