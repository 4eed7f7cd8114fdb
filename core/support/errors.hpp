#pragma once

#include <string_view>
#include <utility>

#include "core/support/text.hpp"
#include "weft/error.hpp"

namespace weft::detail {

/// A call wants a gradient that would pass through an operation with no derivative.
class NoDerivativeError : public ArgumentError {
 public:
  using ArgumentError::ArgumentError;
};

/// Throws an ArgumentError that starts with the name of the call.
template <class... Values>
[[noreturn]] void refuse(std::string_view call, fmt::format_string<Values...> reason,
                         Values&&... values) {
  throw ArgumentError(text_of("{}: {}", call, text_of(reason, std::forward<Values>(values)...)));
}

}  // namespace weft::detail
