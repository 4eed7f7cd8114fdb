// Formatting. fmt is header-only here, and its engine is slow to compile, so one file holds it.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "weft/dims.hpp"
#include "weft/dtype.hpp"

/// Makes a list of strings from one of the WEFT_FOR_ macros.
#define WEFT_NAME_OF(function) #function,

template <>
struct fmt::formatter<weft::DType> {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  static fmt::appender format(weft::DType dtype, fmt::format_context& context);
};

namespace weft::detail {

std::string format_erased(fmt::string_view pattern, fmt::format_args values);

template <class... Values>
std::string text_of(fmt::format_string<Values...> pattern, Values&&... values) {
#if FMT_VERSION >= 100000
  return format_erased(pattern.get(), fmt::make_format_args(values...));
#else
  return format_erased(pattern, fmt::make_format_args(values...));
#endif
}

template <class Range>
std::string joined(const Range& items, std::string_view separator) {
  std::string text;
  std::string_view before;
  for (const auto& item : items) {
    text += text_of("{}{}", std::exchange(before, separator), item);
  }
  return text;
}

/// Formats a shape as "[8, 5]".
std::string to_text(const Dims& dims);

/// Formats a count with its noun, as "1 input" or "2 inputs".
std::string counted(std::int64_t count, std::string_view noun);

}  // namespace weft::detail
