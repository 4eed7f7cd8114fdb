// Turns a stage's program into source text.
#pragma once

#include <map>

#include "fusion/schedule/schedule.hpp"
#include "kernels/common/line_writer.hpp"
#include "pipeline/work.hpp"

namespace weft::detail::fusion {

/// The name of the function or the reducer in that text.
inline constexpr std::string_view stage_entry = "weft_fused";

/// With more long instructions inlined, the time of the CPU's compiler grows with their square.
inline constexpr int most_inlined = 24;

/// Whether one of its reductions gives a position, as argmax does.
bool takes_positions(const Program& program);

/// These write a function and a reducer, as a user would for a JitMap and a JitReduce.
std::string emit_map(const Program& program);
std::string emit_reducer(const Program& program);

/// Writes a program's instructions.
class SourceWriter : public LineWriter {
 public:
  /// `program` must outlast it.
  explicit SourceWriter(const Program& program);

  /// Defines an instruction's value as `value`, or for a computation as its own code.
  void define(int id, std::string_view value = "");

  std::string text() const { return functions_text_ + lines(); }

 private:
  /// Returns a call of the one function that all instructions like this one share.
  std::string shared_call(const Instruction& step);

  const Program& program_;
  /// Whether the program has so many long instructions that they are not inlined.
  bool shares_functions_;
  /// The number of each shared function, by its result type and the rest of its text.
  std::map<std::pair<DType, std::string>, int> functions_;
  std::string functions_text_;
};

/// Writes the statement that returns a tuple of the program's results.
void return_results(SourceWriter& writer, const Program& program);
/// Writes the members that give a struct `body{id}()`, for the reduction that is instruction `id`.
void declare_reducer(LineWriter& writer, int id, const Reduce& op);

/// Returns an operation as C++, in which argument `i` is the variable `v{arguments[i]}`. For a
/// reduction that is the reducer's object. Its result is of `type`.
std::string spell(const Op& op, DType type, const std::vector<int>& arguments);

/// Makes a stage's program a function of its kernel family. `preamble` comes before its code.
std::shared_ptr<const Function> make_stage_function(const Stage& stage, const UserSource& preamble);

}  // namespace weft::detail::fusion
