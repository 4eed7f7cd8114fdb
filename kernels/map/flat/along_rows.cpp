#include "kernels/map/flat/flat_kernel.hpp"

#include <vector>

#include "kernels/common/access_writer.hpp"
#include "kernels/map/flat/frame.hpp"

namespace weft::detail {
namespace {

/// A thread's slots are found and loaded in one loop, and computed and stored in a second. What
/// passes between the two is in arrays with one item for each slot.
class FlatRowWriter {
 public:
  explicit FlatRowWriter(const MapVariant& variant)
      : variant_(variant),
        operands_(variant.operands.size()),
        offset_type_(variant.wide_offsets ? "u64" : "u32"),
        slot_(variant.unroll > 1 ? "[slot]" : ""),
        slots_(variant.unroll > 1 ? text_of("[{}]", variant.unroll) : "") {}

  std::string write() {
    open_flat_map(writer_,
                  text_of("MapArguments<{}, {}, {}>", offset_type_, operands_, variant_.rank));
    writer_.line("const MapHeader& header = arguments.header;");
    writer_.line("honour(header.dependence);");
    writer_.line("const u32 block_start = block_index() * header.slots_per_block;");
    writer_.line("const u32 block_end = block_start + header.slots_per_block;");
    writer_.line("const u32 end = block_end < header.slots ? block_end : header.slots;");
    writer_.line("const u32 first = block_start + thread_index();");
    writer_.line("if (first >= end) return;");
    declare_arrays();
    for_each_slot([&] { locate_and_load(); });
    for_each_slot([&] { unless_idle([&](int count) { compute_and_store(count); }); });
    close_flat_map(writer_);
    return writer_.lines();
  }

 private:
  AccessWriter access_to(int operand, int count) const {
    return {variant_.operands[operand], count};
  }
  bool has_address(int operand) const {
    return variant_.operands[operand].plan.access != Access::scalar;
  }
  std::string words_of(int operand) const { return text_of("words{}{}", operand, slot_); }
  std::string as_signed(std::string_view offset) const {
    return text_of("i64{{static_cast<{}>({})}}", variant_.wide_offsets ? "i64" : "i32", offset);
  }

  PlaceText place_of(int operand) const {
    const std::string argument = text_of("arguments.operands[{}]", operand);
    return {
        argument,
        text_of("{}.payload[0] + {}", argument, as_signed(text_of("offset{}{}", operand, slot_))),
        as_signed(text_of("arguments.axes[0].byte_strides[{}]", operand))};
  }

  void declare_arrays() {
    writer_.line(text_of("bool is_whole{0}, is_idle{0};", slots_));
    for (int i = 0; i < operands_; ++i) {
      if (has_address(i)) {
        writer_.line(text_of("{} offset{}{};", offset_type_, i, slots_));
      }
      const int words = access_to(i, variant_.vector).words();
      if (i >= variant_.outputs && words != 0) {
        writer_.line(text_of("u32 words{}{}[{}];", i, slots_, words));
      }
    }
  }

  template <class Write>
  void for_each_slot(Write write) {
    if (variant_.unroll > 1) {
      writer_.open_unrolled("slot", std::to_string(variant_.unroll));
    } else {
      writer_.open("");
    }
    write();
    writer_.close();
  }

  /// Calls `write` with the elements of each kind of slot, within the branch for that kind.
  template <class Write>
  void unless_idle(Write write) {
    writer_.open(text_of("if (!is_idle{})", slot_));
    if (variant_.vector > 1) {
      writer_.open(text_of("if (is_whole{})", slot_));
      write(variant_.vector);
      writer_.close();
      writer_.open("else");
      write(1);
      writer_.close();
    } else {
      write(1);
    }
    writer_.close();
  }

  void advance(std::string_view steps, int axis, std::string_view assignment = "+=") {
    for (int i = 0; i < operands_; ++i) {
      if (has_address(i)) {
        writer_.line(text_of("offset{0}{1} {2} {3} * arguments.axes[{4}].byte_strides[{0}];", i,
                             slot_, assignment, steps, axis));
      }
    }
  }

  /// Sets the offsets of the slot's row, and its `column` within that.
  void locate_row() {
    writer_.line("const u32 column = arguments.axes[0].extent.split(position);");
    for (int axis = variant_.rank - 1; axis > 1; --axis) {
      writer_.line(
          text_of("const u32 step{0} = arguments.axes[{0}].extent.split(position);", axis));
    }
    advance("position", 1, "=");
    for (int axis = 2; axis < variant_.rank; ++axis) {
      advance(text_of("step{}", axis), axis);
    }
  }

  /// Sets the `element` of the row at which the slot starts, as locate() does.
  void locate_element() {
    if (!variant_.peels) {
      writer_.line(text_of("is_whole{} = column < header.vectors_per_row;", slot_));
      writer_.line(text_of(
          "const u32 element = column + ((is_whole{} ? column : header.vectors_per_row) * {});",
          slot_, variant_.vector - 1));
      return;
    }
    writer_.line(text_of("const auto row = static_cast<u32>(arguments.operands[0].payload[0]{});",
                         variant_.rank > 1 ? text_of(" + offset0{}", slot_) : ""));
    writer_.line("const u32 head = ((0 - row) & header.peel_mask) >> header.peel_shift;");
    writer_.line(text_of(
        "const u32 element = peeled_element<{}>(column, header.row_elements, head, is_whole{});",
        variant_.vector, slot_));
    writer_.line(text_of("is_idle{} = element >= header.row_elements;", slot_));
  }

  void locate_and_load() {
    const bool is_unrolled = variant_.unroll > 1;
    writer_.line(
        text_of("u32 position = first{};", is_unrolled ? " + (slot * block_threads())" : ""));
    writer_.line(
        text_of("is_idle{} = {};", slot_, is_unrolled ? "slot != 0 && position >= end" : "false"));
    writer_.open(text_of("if (!is_idle{})", slot_));
    if (variant_.rank > 1) {
      locate_row();
    } else {
      writer_.line("const u32 column = position;");
    }
    locate_element();
    advance("element", 0, variant_.rank > 1 ? "+=" : "=");
    writer_.close();
    unless_idle([&](int count) {
      for (int i = variant_.outputs; i < operands_; ++i) {
        access_to(i, count).load(writer_, words_of(i), place_of(i));
      }
    });
  }

  void compute_and_store(int count) {
    std::vector<std::string> values;
    for (int i = variant_.outputs; i < operands_; ++i) {
      values.push_back(access_to(i, count).value(parameter_type(i - variant_.outputs), words_of(i),
                                                 lane_name(count), place_of(i)));
    }
    call_body(writer_, variant_.outputs, count, values);
    for (int i = 0; i < variant_.outputs; ++i) {
      access_to(i, count).store(writer_, text_of("results{}", i), place_of(i));
    }
  }

  const MapVariant& variant_;
  int operands_;
  std::string_view offset_type_;
  /// The subscript of the present slot, and the bound of an array over slots. Both may be empty.
  std::string slot_;
  std::string slots_;
  LineWriter writer_;
};

}  // namespace

std::string flat_map_along_rows(const MapVariant& variant) {
  return FlatRowWriter(variant).write();
}

}  // namespace weft::detail
