// One kernel's work on one element, as typed instructions in order.
#pragma once

#include <string>
#include <vector>

#include "weft/dtype.hpp"

namespace weft::detail::fusion {

/// What a value varies with.
enum class Level : u8 {
  uniform,  ///< Nothing: it is made of scalars and constants.
  kept,     ///< The axes that are not reduced.
  element,  ///< The reduced axes too.
};

struct Instruction {
  enum class Action : u8 { load, compute, reduce };

  Action action;
  DType type;
  Level level;
  /// The rounds of reductions that must end before it has its value.
  int phase;
  /// The kernel's input, for a load.
  int input;
  /// As a Node's.
  std::string code;
  std::vector<int> arguments;
  /// In the graph.
  int node;
  /// Of a reduction's accumulator, in whole words. Generated source asserts it.
  int total_bytes = 0;
  /// As a Node's.
  bool is_long = false;

  bool takes_position() const { return action == Action::reduce && code.starts_with("weft::Arg"); }
};

struct Program {
  struct Result {
    int instruction;
    /// Whether its output lacks the reduced axes.
    bool is_kept;
  };

  std::vector<Instruction> instructions;
  std::vector<Result> results;
  int inputs = 0;

  /// Works out the level and the phase.
  int add(Instruction::Action action, DType type, std::string code, std::vector<int> arguments,
          int node);
  int phases() const;
  const Instruction& operator[](int id) const { return instructions[id]; }
  int size() const { return static_cast<int>(instructions.size()); }

  /// Marks `roots` and what they are computed from, without looking behind a reduction.
  std::vector<bool> needed_for(const std::vector<int>& roots) const;
  std::vector<int> result_ids() const;
  /// Those that end the given round, counted from 1.
  std::vector<int> reductions(int phase) const;
};

std::string print(const Program& program);

/// Throws a std::logic_error where a pass has broken the rules above.
void verify(const Program& program);

}  // namespace weft::detail::fusion
