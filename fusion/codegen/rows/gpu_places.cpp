#include "fusion/codegen/rows/gpu_places.hpp"

#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {

std::string RowPlaces::arguments_type() const {
  return text_of("ReduceArguments<{}, {}>", addresses(), reduce_rank_capacity(addresses(), 0));
}

int RowPlaces::lanes(LaneSet set) const {
  if (set == LaneSet::row) {
    return variant_.kept_lanes();
  }
  return set == LaneSet::vectors ? variant_.vector : 1;
}

int RowPlaces::slots(LaneSet set) const {
  return set == LaneSet::vectors ? variant_.slots : variant_.single_slots;
}

void RowPlaces::advance_row(LineWriter& writer, std::string_view steps,
                            std::string_view axis) const {
  for (int i = 0; i < addresses(); ++i) {
    if (i >= variant_.operands.size() || variant_.operands[i].plan.access != Access::scalar) {
      writer.line(
          text_of("row{0} += {1} * static_cast<u64>(arguments.axes[{2}].byte_strides[{0}]);", i,
                  steps, axis));
    }
  }
}

void RowPlaces::enter_kept_axes(LineWriter& writer) const {
  for (int i = 0; i < addresses(); ++i) {
    writer.line(text_of("u64 row{0} = arguments.operands[{0}].payload[0];", i));
  }
  writer.line("u32 position = exists ? item : 0;");
  writer.open_rolled("for (int axis = header.reduced_rank; axis < header.rank - 1; ++axis)");
  writer.line("const u32 coordinate = arguments.axes[axis].extent.split(position);");
  advance_row(writer, "coordinate", "axis");
  writer.close();
  advance_row(writer, "position", "header.rank - 1");
}

void RowPlaces::select(LineWriter& writer) const {
  const int values = variant_.operands.size();
  std::vector<std::string> selectors;
  for (int i = values; i < addresses(); ++i) {
    selectors.push_back(text_of("row{}", i));
  }
  writer.line(text_of("const u64 selector_rows[] = {{{}}};", joined(selectors, ", ")));
  writer.line(text_of("Selection<{}> selection;", variant_.selectors));
  writer.line(
      text_of("selection.read(arguments.operands + {}, [&](int i) {{ return selector_rows[i]; }});",
              values));
  writer.line(text_of("selection.decide(arguments.operands + {});", values));
  for (int i = 0; i < values; ++i) {
    writer.line(text_of("row{0} += selection.shift(arguments.operands[{0}]);", i));
  }
  writer.line(text_of("if (!selection.keeps_any(arguments.operands, {})) length = head = 0;",
                      kernel_.program.results.size()));
}

void RowPlaces::find_row(LineWriter& writer) const {
  const int span = variant_.side_by_side * variant_.team;
  writer.line("const ReduceHeader& header = arguments.header;");
  writer.line("const u32 thread = thread_index();");
  writer.line("const u32 block = block_index();");
  writer.line(
      text_of("const u32 item = (((block / {0} * {1}) + (thread / {2})) * {3}) + (thread % {3});",
              variant_.cluster, variant_.threads / span, span, variant_.side_by_side));
  writer.line(text_of("const u32 rank = (block % {0} * {1}) + (thread / {2} % {1});",
                      variant_.cluster, variant_.team, variant_.side_by_side));
  // A team past the last row has no elements, but still joins the exchanges.
  writer.line("const bool exists = item < header.teams.items;");
  enter_kept_axes(writer);
  writer.line("u32 length = exists ? static_cast<u32>(header.reduced_count) : 0;");
  // The row's vectors start after `head` elements.
  writer.line("u32 head = 0;");
  if (const int peeled = variant_.peeled; peeled >= 0) {
    writer.line(text_of("head = (0 - static_cast<u32>(row{})) / {} % {};", peeled,
                        size_of(variant_.operands[peeled].dtype), variant_.vector));
    writer.line("head = head < length ? head : length;");
  }
  writer.line("honour(header.dependence);");
  if (variant_.selectors != 0) {
    select(writer);
  }
  writer.line(variant_.is_across
                  ? "const u32 vectors = length;"
                  : text_of("const u32 vectors = (length - head) / {};", variant_.vector));
  if (variant_.single_slots != 0) {
    writer.line(text_of("const u32 singles = length - (vectors * {});", variant_.vector));
  }
  // A loop over chunks hides this.
  writer.line("constexpr u32 first_slot = 0;");
}

std::string RowPlaces::step(std::string_view slot) const {
  return text_of("(rank + ((first_slot + {}) * {}))", slot, ranks());
}

std::string RowPlaces::chunk_loop(LaneSet set) const {
  return text_of("for (u32 first_slot = 0; {} < {}; first_slot += {})", step("0"), name_of(set),
                 slots(set));
}

std::string RowPlaces::has_slot(LaneSet set) const {
  return text_of("{} < {}", step("slot"), name_of(set));
}

std::string RowPlaces::element(LaneSet set) const {
  if (set == LaneSet::singles) {
    return text_of("({0} + ({0} < head ? 0 : vectors * {1}))", step("slot"), variant_.vector);
  }
  return text_of("(head + ({} * {}))", step("slot"), variant_.is_across ? 1 : variant_.vector);
}

PlaceText RowPlaces::place(int operand, LaneSet set) const {
  const OperandVariant& described = variant_.operands[operand];
  std::string address = text_of("row{}", operand);
  if (set == LaneSet::row) {
    // The row's start is the place.
  } else if (variant_.has_outer_axes) {
    address += text_of(" + offset_in_row<{}>(arguments, {}, {})", variant_.has_many_axes, operand,
                       element(set));
  } else if (!variant_.is_across && set == LaneSet::vectors &&
             described.plan.access == Access::vector) {
    // With a known stride, each slot is a constant away from the first.
    const int size = size_of(described.dtype);
    address += text_of(" + ((head + ({} * {})) * u64{{{}}}) + (slot * u64{{{}}})", step("0"),
                       variant_.vector, size, size * ranks() * variant_.vector);
  } else {
    address += text_of(" + ({} * static_cast<u64>(arguments.axes[0].byte_strides[{}]))",
                       element(set), operand);
  }
  return {text_of("arguments.operands[{}]", operand), address,
          text_of("arguments.lane_strides[{}]", operand)};
}

}  // namespace weft::detail::fusion
