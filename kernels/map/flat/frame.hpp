// The text that both flat map kernels have.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "kernels/common/line_writer.hpp"

namespace weft::detail {

/// Opens `FlatMap::run`, whose parameters are `arguments` of the given type, and `body`.
void open_flat_map(LineWriter& writer, std::string_view arguments_type);
void close_flat_map(LineWriter& writer);

/// Returns the type of the body's parameter number `input`.
std::string parameter_type(int input);

/// Returns what stands for an element's number in the `values` of call_body.
inline std::string_view lane_name(int count) {
  return count > 1 ? "lane" : "0";
}

/// Calls the body on `values` for each of `count` elements. That fills the arrays `results0`,
/// `results1` and so on, one for each output.
void call_body(LineWriter& writer, int outputs, int count, std::span<const std::string> values);

}  // namespace weft::detail
