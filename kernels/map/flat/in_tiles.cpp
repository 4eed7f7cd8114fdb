#include "kernels/map/flat/flat_kernel.hpp"

#include <algorithm>
#include <iterator>
#include <vector>

#include "kernels/common/access_writer.hpp"
#include "kernels/map/flat/frame.hpp"
#include "weft/device/operands/policies.hpp"

namespace weft::detail {
namespace {

/// In the text, `global0` is the address of operand 0's first element in the block's tile, and
/// `offset0` is where its present slot is in shared memory.
class FlatTileWriter {
 public:
  explicit FlatTileWriter(const MapVariant& variant) : variant_(variant) {
    for (int i = 0; i < variant.operands.size(); ++i) {
      if (is_staged(i) || is_position(i)) {
        located_.push_back(i);
      }
    }
  }

  std::string write() {
    open_flat_map(writer_, text_of("TileArguments<{}>", variant_.operands.size()));
    find_tile();
    writer_.line("honour(arguments.header.dependence);");
    move_operands(variant_.outputs, variant_.operands.size(), "fetching");
    writer_.line("finish_copies();");
    writer_.line("block_barrier();");
    map_rows();
    writer_.line("block_barrier();");
    DTypeSet output_dtypes = 0;
    for (int i = 0; i < variant_.outputs; ++i) {
      output_dtypes |= set_of(variant_.operands[i].dtype);
    }
    move_operands(0, variant_.outputs, std::to_string(least_alignment(output_dtypes)));
    close_flat_map(writer_);
    return writer_.lines();
  }

 private:
  bool is_position(int operand) const {
    return variant_.operands[operand].plan.access == Access::index;
  }
  bool is_staged(int operand) const {
    return !is_position(operand) && variant_.operands[operand].plan.access != Access::scalar;
  }

  /// Writes `statement` for each operand that has an address, with its number for `{0}`.
  void for_located(std::string_view statement) {
    for (const int operand : located_) {
      writer_.line(fmt::format(fmt::runtime(statement), operand));
    }
  }

  void find_tile() {
    for_located("u64 global{0} = arguments.operands[{0}].argument.payload[0];");
    writer_.line("u32 block = block_index();");
    writer_.line("u32 last_mask = 0;");
    writer_.open_rolled("for (int axis = 0; axis < arguments.header.grid_rank; ++axis)");
    writer_.line("const Divider& tiles = arguments.header.grid[axis];");
    writer_.line("const u32 coordinate = tiles.split(block);");
    writer_.line("last_mask |= coordinate + 1 == tiles.divisor ? 1U << axis : 0;");
    for_located(
        "global{0} += coordinate * static_cast<u64>(arguments.operands[{0}].grid_strides[axis]);");
    writer_.close();
  }

  /// Moves the tensors among the operands from `first` to `stop`. They share one loop's code.
  void move_operands(int first, int stop, std::string_view direction) {
    std::vector<int> staged;
    std::ranges::copy_if(located_, std::back_inserter(staged),
                         [&](int i) { return i >= first && i < stop && is_staged(i); });
    if (staged.empty()) {
      return;
    }
    std::string global = text_of("global{}", staged.back());
    std::string condition = "has_runs_to_move(operand.copy)";
    for (int i = staged.front(); i < staged.back(); ++i) {
      if (is_staged(i)) {
        global = text_of("which == {0} ? global{0} : {1}", i, global);
      } else {
        condition += text_of(" && which != {}", i);
      }
    }
    if (staged.size() == 1) {
      writer_.open("");
      writer_.line(text_of("constexpr int which = {};", staged.front()));
    } else {
      writer_.open_rolled(
          text_of("for (int which = {}; which <= {}; ++which)", staged.front(), staged.back()));
    }
    writer_.line("const TileOperand& operand = arguments.operands[which];");
    writer_.open(text_of("if ({})", condition));
    writer_.line(text_of("const u64 global = {};", global));
    writer_.line(text_of(
        "move_runs<{}>(operand.copy, {{global, shared_origin(operand, global)}}, last_mask);",
        direction));
    writer_.close();
    writer_.close();
  }

  void advance(std::string_view elements) {
    for_located(text_of("offset{{0}} += {} * arguments.operands[{{0}}].row_stride;", elements));
  }

  void map_rows() {
    writer_.line("const TileWalk& walk = arguments.header.walk;");
    writer_.line("const u32 row_elements = walk.loop_extent.in(last_mask);");
    writer_.line("const u32 vectors = row_elements / tile_vector;");
    writer_.line("const bool spreads = arguments.header.spreads_slots != 0;");
    writer_.line("const u32 slot_spacing = spreads ? 1 : tile_vector;");
    writer_.line("const u32 lane_spacing = spreads ? vectors : 1;");
    writer_.open_rolled(
        "for (u32 item = thread_index(); item < walk.items; item += block_threads())");
    for (const int i : located_) {
      // The position operand counts from the tile's first element.
      writer_.line(
          is_position(i)
              ? text_of("u32 offset{} = 0;", i)
              : text_of("u32 offset{0} = shared_origin(arguments.operands[{0}], global{0});", i));
    }
    writer_.line("u32 digits = item;");
    writer_.line("u32 column = 0;");
    writer_.open_rolled("for (int i = 0; i < walk.digit_count; ++i)");
    writer_.line("const u32 coordinate = take_digit(walk.digits[i], last_mask, digits, column);");
    for_located("offset{0} += coordinate * arguments.operands[{0}].digit_strides[i];");
    writer_.close();
    advance("column * slot_spacing");
    writer_.open_rolled("for (; column < vectors; column += walk.loop_step)");
    map_slot(tile_vector);
    advance("walk.loop_step * slot_spacing");
    writer_.close();
    // The columns after the vectors are the elements left over.
    writer_.line("u32 element = column + (vectors * (tile_vector - 1));");
    writer_.open("if (element < row_elements)");
    advance("(element - (column * slot_spacing))");
    writer_.open_rolled("for (; element < row_elements; element += walk.loop_step)");
    map_slot(1);
    advance("walk.loop_step");
    writer_.close();
    writer_.close();
    writer_.close();
  }

  PlaceText place_of(int operand) const {
    const std::string stride =
        text_of("static_cast<i32>(lane_spacing * arguments.operands[{}].row_stride)", operand);
    return {text_of("arguments.operands[{}].argument", operand),
            is_position(operand) ? text_of("global{0} + static_cast<i32>(offset{0})", operand)
                                 : text_of("offset{}", operand),
            is_position(operand) ? text_of("i64{{{}}}", stride) : stride};
  }

  /// Calls `write` with each way to reach a tensor's slot, within the branch for that way.
  template <class Write>
  void for_each_access(int operand, int count, Write write) {
    const auto write_branch = [&](std::string_view head, OperandPlan plan, bool keeps_apart) {
      OperandVariant staged = variant_.operands[operand];
      staged.plan = plan;
      writer_.open(head);
      write(AccessWriter(staged, count, keeps_apart, AddressSpace::shared));
      writer_.close();
    };
    if (count > 1) {
      write_branch(
          text_of("if ((arguments.operands[{}].argument.flags & flag_of(Access::vector)) != 0)",
                  operand),
          {Access::vector, widest_access}, false);
    }
    write_branch(count > 1 ? "else" : "", {Access::strided, 1}, operand >= variant_.outputs);
  }

  /// Loads an input's elements, and returns the expression for the one at `lane`.
  std::string load(int input, int count, std::string_view lane) {
    const std::string type = parameter_type(input - variant_.outputs);
    const std::string words = text_of("words{}", input);
    const PlaceText place = place_of(input);
    const auto fetch = [&](const AccessWriter& access) {
      if (access.words() != 0) {
        writer_.line(text_of("u32 {}[{}];", words, access.words()));
      }
      access.load(writer_, words, place);
    };
    if (!is_staged(input)) {
      const AccessWriter access(variant_.operands[input], count);
      fetch(access);
      return access.value(type, words, lane, place);
    }
    writer_.line(text_of("{} values{}[{}];", type, input, count));
    for_each_access(input, count, [&](const AccessWriter& access) {
      fetch(access);
      for (int i = 0; i < count; ++i) {
        writer_.line(text_of("values{}[{}] = {};", input, i,
                             access.value(type, words, std::to_string(i), place)));
      }
    });
    return text_of("values{}[{}]", input, lane);
  }

  void map_slot(int count) {
    std::vector<std::string> values;
    for (int i = variant_.outputs; i < variant_.operands.size(); ++i) {
      values.push_back(load(i, count, lane_name(count)));
    }
    call_body(writer_, variant_.outputs, count, values);
    for (int i = 0; i < variant_.outputs; ++i) {
      for_each_access(i, count, [&](const AccessWriter& access) {
        access.store(writer_, text_of("results{}", i), place_of(i));
      });
    }
  }

  const MapVariant& variant_;
  /// The operands that have an address, which are all but the scalars.
  std::vector<int> located_;
  LineWriter writer_;
};

}  // namespace

std::string flat_map_in_tiles(const MapVariant& variant) {
  return FlatTileWriter(variant).write();
}

}  // namespace weft::detail
