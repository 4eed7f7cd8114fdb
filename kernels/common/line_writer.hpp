#pragma once

#include <string>
#include <string_view>

#include "core/support/text.hpp"

namespace weft::detail {

/// Collects lines of generated source, and indents them by their braces.
class LineWriter {
 public:
  void line(std::string_view text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

  /// Writes `head` and an opening brace.
  void open(std::string_view head) {
    line(head.empty() ? "{" : text_of("{} {{", head));
    ++depth_;
  }

  /// Writes a closing brace and `tail`.
  void close(std::string_view tail = "") {
    --depth_;
    line(text_of("}}{}", tail));
  }

  /// Opens a loop that the compiler is to unroll.
  void open_unrolled(std::string_view counter, std::string_view count) {
    line("WEFT_UNROLL");
    open(text_of("for (int {0} = 0; {0} < {1}; ++{0})", counter, count));
  }

  /// Opens a loop that the compiler must not unroll.
  void open_rolled(std::string_view head) {
    line("WEFT_NO_UNROLL");
    open(head);
  }

  const std::string& lines() const { return text_; }

 private:
  std::string text_;
  std::size_t depth_ = 0;
};

}  // namespace weft::detail
