#pragma once

#include <string_view>
#include <utility>

#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

/// Throws an ArgumentError that starts with the name of the call.
template <class... Values>
[[noreturn]] void refuse(std::string_view call, fmt::format_string<Values...> reason,
                         Values&&... values) {
  throw ArgumentError(text_of("{}: {}", call, text_of(reason, std::forward<Values>(values)...)));
}

}  // namespace weft::detail
