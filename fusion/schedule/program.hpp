// One kernel's work on one element, as typed instructions in order.
#pragma once

#include <string>
#include <vector>

#include "fusion/graph/op.hpp"

namespace weft::detail::fusion {

/// What a value varies with.
enum class Level : u8 {
  uniform,  ///< Nothing: it is made of scalars and constants.
  kept,     ///< The axes that are not reduced.
  element,  ///< The reduced axes too.
};

struct Instruction {
  /// An `Input` loads one of the kernel's inputs. No instruction is a view.
  Op op;
  DType type;
  Level level;
  /// The rounds of reductions that must end before it has its value.
  int phase;
  std::vector<int> arguments;
  /// The node of the graph that it comes from, which is no part of its meaning.
  int node;

  bool is_load() const { return op.is<Input>(); }
  bool is_reduction() const { return op.is<Reduce>(); }
  bool is_along() const { return op.is<Along>(); }
  bool is_computed() const { return !is_load() && !is_reduction() && !is_along(); }
  /// Returns which of the kernel's inputs it loads, or -1.
  int input() const { return is_load() ? op.as<Input>().position : -1; }
  /// Returns the size of a reduction's accumulator, in whole words. Generated source asserts it.
  int total_bytes() const { return op.as<Reduce>().total_bytes(); }

  bool has_costly_total() const {
    return is_reduction() && op.as<Reduce>().reducer->has_costly_totals();
  }

  auto meaning() const { return std::tie(op, type, level, arguments); }
  bool operator==(const Instruction& other) const { return meaning() == other.meaning(); }
  auto operator<=>(const Instruction& other) const { return meaning() <=> other.meaning(); }
};

struct Program {
  struct Result {
    int instruction;
    /// Whether its output lacks the reduced axes.
    bool is_kept;

    auto operator<=>(const Result&) const = default;
  };

  std::vector<Instruction> instructions;
  std::vector<Result> results;
  int inputs = 0;

  auto operator<=>(const Program&) const = default;

  /// Adds an instruction that is no load, and works out its level and its phase.
  int add(Op op, DType type, std::vector<int> arguments, int node);
  /// Adds an input, and the instruction that loads it.
  int add_load(DType type, Level level, int node);
  int phases() const;
  const Instruction& operator[](int id) const { return instructions[id]; }
  int size() const { return static_cast<int>(instructions.size()); }

  /// Marks `roots` and what they are computed from, without looking behind a reduction.
  std::vector<bool> needed_for(const std::vector<int>& roots) const;
  std::vector<int> result_ids() const;
  /// Returns the reductions that end the given round, counted from 1.
  std::vector<int> reductions(int phase) const;
};

/// Where a row's mean is needed anyway, takes its variance in a later round, from the distances to
/// that mean. Threads then exchange plain sums, which is far cheaper than merging variances.
void centre_variances(Program& program);

std::string print(const Program& program);

/// Throws a std::logic_error where a pass has broken the rules above.
void verify(const Program& program);

}  // namespace weft::detail::fusion
