#include "kernels/map/flat/frame.hpp"

namespace weft::detail {

void open_flat_map(LineWriter& writer, std::string_view arguments_type) {
  writer.line("#include \"weft/device/memory/words.hpp\"");
  writer.open("namespace weft::detail");
  writer.open("struct FlatMap");
  writer.line(text_of("using Arguments = {};", arguments_type));
  writer.line("template <class Body>");
  writer.open("static WEFT_DEVICE void run(const Arguments& arguments, const Body& body)");
}

void close_flat_map(LineWriter& writer) {
  writer.close();
  writer.close(";");
  writer.close();
}

std::string parameter_type(int input) {
  return text_of("At<{}, typename Body::Parameters>", input);
}

void call_body(LineWriter& writer, int outputs, int count, std::span<const std::string> values) {
  for (int i = 0; i < outputs; ++i) {
    writer.line(text_of("At<{0}, typename Body::Results> results{0}[{1}];", i, count));
  }
  if (count > 1) {
    writer.open_unrolled(lane_name(count), std::to_string(count));
  } else {
    writer.open("");
  }
  writer.line(text_of("const auto result = body({});", joined(values, ", ")));
  for (int i = 0; i < outputs; ++i) {
    writer.line(text_of("results{0}[{1}] = weft::get<{0}>(result);", i, lane_name(count)));
  }
  writer.close();
}

}  // namespace weft::detail
