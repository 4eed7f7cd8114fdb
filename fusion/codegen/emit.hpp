// Turns a stage's program into source text.
#pragma once

#include <map>

#include "fusion/schedule/schedule.hpp"

namespace weft::detail::fusion {

/// The name of the function or the reducer in that text.
inline constexpr std::string_view stage_entry = "weft_fused";

/// For a JitMap and for a JitReduce.
std::string emit_map(const Program& program);
std::string emit_reducer(const Program& program);

/// Lines of source, indented by their braces.
class SourceWriter {
 public:
  /// `program` must outlast it.
  explicit SourceWriter(const Program& program);

  void line(std::string_view text);
  /// `head` and a brace. `close` puts `tail` after the other.
  void open(std::string_view head);
  void close(std::string_view tail = "");
  /// Opens a loop that the compiler is to unroll.
  void open_unrolled(std::string_view counter, std::string_view count);

  /// Defines an instruction's value as `value`, or for a computation as its own code.
  void define(int id, std::string_view value = "");

  std::string text() const { return functions_text_ + text_; }

 private:
  /// A call of the one function that all instructions like this one share.
  std::string shared_call(const Instruction& step);

  const Program& program_;
  /// Whether the program has so many long instructions that they are not inlined.
  bool shares_functions_;
  /// The number of each shared function, by its result type and the rest of its text.
  std::map<std::pair<DType, std::string>, int> functions_;
  std::string functions_text_;
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace weft::detail::fusion
