#include "core/support/text.hpp"

fmt::appender fmt::formatter<weft::DType>::format(weft::DType dtype, fmt::format_context& context) {
  return fmt::format_to(context.out(), "{}", weft::name_of(dtype));
}

namespace weft::detail {

std::string format_erased(fmt::string_view pattern, fmt::format_args values) {
  return fmt::vformat(pattern, values);
}

std::string to_text(const Dims& dims) {
  return text_of("[{}]", joined(dims, ", "));
}

std::string counted(std::int64_t count, std::string_view noun) {
  return text_of("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace weft::detail
