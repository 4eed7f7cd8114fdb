#include "jit/diagnostics.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <vector>

#include "core/support/errors.hpp"

namespace weft::detail {
namespace {

constexpr std::size_t npos = std::string_view::npos;
using Lines = std::vector<std::string_view>;

Lines split_lines(std::string_view text) {
  Lines lines;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find('\n', start), text.size());
    lines.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

/// Line and column count from 1. The column is 0 if unknown.
struct Location {
  std::size_t line = 0;
  std::size_t column = 0;
  /// The columns of the user's line before the piece that the compiler saw.
  std::size_t skipped = 0;
};

/// Takes `mark` and the number after it from the front of `text`. Returns 0 if they are not there.
std::size_t take_number(std::string_view& text, char mark) {
  std::size_t number = 0;
  if (text.starts_with(mark)) {
    text.remove_prefix(std::from_chars(text.data() + 1, text.data() + text.size(), number).ptr -
                       text.data());
  }
  return number;
}

/// Reads "user-source:3:14" from g++ and clang, or "user-source(3)" from NVRTC.
std::optional<Location> place_in(std::string_view message) {
  const std::size_t name = message.find(user_file_name);
  if (name == npos) {
    return std::nullopt;
  }
  message.remove_prefix(name + user_file_name.size());
  const std::size_t broken_line = take_number(message, '@');
  const std::size_t skipped = take_number(message, '+');
  const std::size_t line = take_number(message, message.starts_with('(') ? '(' : ':');
  if (line == 0) {
    return std::nullopt;
  }
  return Location{line, take_number(message, ':'), line == broken_line ? skipped : 0};
}

/// NVRTC gives no column, but echoes the line with a caret under it.
std::size_t caret_column(const Lines& log, std::size_t message, std::string_view source_line) {
  for (std::size_t i = message + 2; i < std::min(log.size(), message + 12); ++i) {
    const std::size_t caret = log[i].find_first_not_of(" \t");
    if (caret != npos && log[i].substr(caret) == "^") {
      const std::size_t echo_indent = log[i - 1].find_first_not_of(" \t");
      const std::size_t indent = source_line.find_first_not_of(" \t");
      return echo_indent <= caret && indent != npos ? caret - echo_indent + indent + 1 : 0;
    }
  }
  return 0;
}

/// Source is often one line of many kilobytes, so only the text around the column is shown.
std::string excerpt(std::string_view line, std::size_t column) {
  constexpr std::size_t context = 50;
  const std::size_t position = std::min(std::max<std::size_t>(column, 1) - 1, line.size());
  const std::size_t start = position - std::min(position, context);
  const std::string_view lead = start == 0 ? "" : "...";
  std::string shown(line.substr(start, 2 * context));
  std::replace(shown.begin(), shown.end(), '\t', ' ');
  std::string text =
      text_of("\n  {}{}{}", lead, shown, start + (2 * context) < line.size() ? "..." : "");
  if (column != 0) {
    text += text_of("\n  {}^", std::string(lead.size() + position - start, ' '));
  }
  return text;
}

/// Returns where an error's text starts in `line`, or npos. An indented line is echoed source.
std::size_t error_text_start(std::string_view line) {
  for (const std::string_view label : {"error: ", "error #"}) {
    if (const std::size_t found = line.find(label); found != npos && !line.starts_with(' ')) {
      return std::min(line.find(": ", found), line.size() - 2) + 2;
    }
  }
  return npos;
}

/// Returns the line of the log, nearest to the error, that names a place in the user's source.
std::optional<std::size_t> locating_line(const Lines& log, std::size_t error) {
  for (std::size_t i = error + 1; i-- > 0;) {
    if (place_in(log[i]) && (i == error || log[i].find("warning") == npos)) {
      return i;
    }
  }
  for (std::size_t i = error + 1; i < log.size() && error_text_start(log[i]) == npos; ++i) {
    if (place_in(log[i])) {
      return i;
    }
  }
  return std::nullopt;
}

}  // namespace

void throw_compile_failure(const UserSource& user, const std::string& log) {
  const Lines lines = split_lines(log);
  const auto error = std::find_if(lines.begin(), lines.end(), [](std::string_view line) {
    return error_text_start(line) != npos;
  });
  if (error == lines.end()) {
    throw CompileError(text_of("{}: the source does not compile: {:.500}", user.title, log), log);
  }
  const std::string_view reason = error->substr(error_text_start(*error));

  if (const std::size_t start = reason.find(refusal_start); start != npos) {
    const std::string_view rest = reason.substr(start + refusal_start.size());
    refuse(user.title, "{}{}{}", rest.substr(0, rest.find(refusal_end)),
           user.declaration.empty() ? "" : "; it is declared as ", user.declaration);
  }

  const Lines source = split_lines(user.text);
  const std::optional<std::size_t> located = locating_line(lines, error - lines.begin());
  std::optional<Location> place = located ? place_in(lines[*located]) : std::nullopt;
  if (!located || !place || place->line > source.size()) {
    throw CompileError(text_of("{}: the source does not compile: {:.500}", user.title, reason),
                       log);
  }
  const std::string_view line = source[place->line - 1];
  if (place->column == 0) {
    place->column =
        caret_column(lines, *located, line.substr(std::min(place->skipped, line.size())));
  }
  place->column += place->column == 0 ? 0 : place->skipped;
  const std::string column = place->column == 0 ? "" : text_of(", column {}", place->column);
  throw CompileError(text_of("{}: the source does not compile: line {}{}: {:.500}{}", user.title,
                             place->line, column, reason, excerpt(line, place->column)),
                     log);
}

}  // namespace weft::detail
