// Writes a row kernel for a GPU. The host makes every decision, so that the compiler has few
// templates to instantiate.
#include <map>

#include "core/dtype_names.hpp"
#include "fusion/codegen/rows/emitter.hpp"
#include "fusion/codegen/rows/gpu_exchange.hpp"
#include "fusion/codegen/rows/gpu_places.hpp"
#include "jit/compiler.hpp"

namespace weft::detail::fusion {
namespace {

class GpuRowEmitter final : RowEmitter {
 public:
  explicit GpuRowEmitter(const Kernel& kernel) : RowEmitter(kernel), places_(kernel) {}

  std::string emit() {
    // Within this namespace, no name that a user's source declares can hide one of weft's.
    writer_.open("namespace weft::detail");
    writer_.open(
        text_of("extern \"C\" WEFT_UNSPILLED_KERNEL({})\n{}(const WEFT_GRID_CONSTANT {} arguments)",
                variant_.threads, kernel_symbol, places_.arguments_type()));
    places_.find_row(writer_);
    emit_statements(kernel_.body, "0");
    writer_.close();
    writer_.close();
    writer_.line(text_of("using weft::detail::{};", kernel_symbol));
    return writer_.text();
  }

 private:
  std::string_view type_of(int value) const { return cpp_name_of(kernel_.program[value].type); }
  const BuiltInReducer& reducer_of(int value) const {
    return *kernel_.program[value].op.as<Reduce>().reducer;
  }
  AccessWriter input_access(int load, LaneSet set) const {
    return {variant_.operands[kernel_.operand_of(load)], places_.lanes(set), true};
  }
  PlaceText input_place(const Statement& statement) const {
    return places_.place(kernel_.operand_of(statement.value), statement.set);
  }

  void declare(int id) override {
    const Allocation& allocation = kernel_.allocations[id];
    const int value = allocation.value;
    const std::string name = name_of(kernel_, id);
    const int lanes = places_.lanes(allocation.set);
    const std::string slots = text_of("[{}]", places_.slots(allocation.set));
    if (allocation.kind == Memory::fetched) {
      writer_.line(text_of("u32 {}{}[{}];", name, slots,
                           std::max(input_access(value, allocation.set).words(), 1)));
    } else if (allocation.kind == Memory::totals) {
      const Instruction& step = kernel_.program[value];
      writer_.line(text_of("const auto reducer{} = {};", value, spell(step.op, step.type, {})));
      writer_.line(text_of("using Total{0} = decltype(reducer{0}.identity());", value));
      writer_.line(
          text_of("static_assert(padded_size<Total{}> == {});", value, step.total_bytes()));
      writer_.line(
          text_of("Lanes<Total{}, {}> {}{{{{{}}}}};", value, lanes, name,
                  joined(std::vector(lanes, text_of("reducer{}.identity()", value)), ", ")));
    } else if (!allocation.is_shared()) {
      writer_.line(text_of("Lanes<{}, {}> {}{};", type_of(value), lanes, name,
                           allocation.kind == Memory::held ? slots : ""));
    }
  }

  /// Writes `emit_lane(lane)` once or in a loop, where `lane` is the expression for each lane.
  template <class EmitLane>
  void for_each_lane(LaneSet set, EmitLane emit_lane) {
    const int lanes = places_.lanes(set);
    lanes == 1 ? writer_.open("") : writer_.open_unrolled("lane", std::to_string(lanes));
    emit_lane(lanes == 1 ? "0" : "lane");
    writer_.close();
  }

  void emit_block(const Statement& block, const char* lane) override {
    if (block.kind == Do::for_lanes) {
      for_each_lane(block.set, [&](const char* own) { emit_statements(block.body, own); });
      return;
    }
    if (block.kind == Do::for_chunks) {
      writer_.open_rolled(places_.chunk_loop(block.set));
    } else if (block.kind == Do::if_present) {
      writer_.open(text_of("if ({})", places_.has_slot(block.set)));
    } else {
      writer_.open_unrolled("slot", std::to_string(places_.slots(block.set)));
    }
    emit_statements(block.body, lane);
    writer_.close();
  }

  void emit_step(const Statement& step, const char* lane) override {
    switch (step.kind) {
      case Do::read:
        writer_.define(step.value, lane_of(step.source, lane));
        break;
      case Do::write:
        writer_.line(text_of("{} = v{};", lane_of(step.target, lane), step.value));
        break;
      case Do::load:
        load_kept(step);
        break;
      case Do::fetch:
        input_access(step.value, step.set)
            .load(writer_, reference_to(step.target), input_place(step));
        break;
      case Do::stage:
        stage(step);
        break;
      case Do::unstage:
        unstage(step);
        break;
      case Do::convert:
        convert(step);
        break;
      case Do::accumulate:
        accumulate(step);
        break;
      case Do::store:
        store(step);
        break;
      case Do::finish:
        finish(step);
        break;
      default:
        emit_exchange(kernel_, step, writer_);
    }
  }

  std::string lane_of(int allocation, std::string_view lane) const {
    const auto found = conversions_.find(allocation);
    if (found == conversions_.end()) {
      return text_of("{}.lane[{}]", reference_to(allocation), lane);
    }
    const Statement& step = *found->second;
    return input_access(step.value, step.set)
        .value(type_of(step.value), reference_to(step.source), lane, input_place(step));
  }

  /// An element is converted where it is read, which saves the compiler a loop.
  void convert(const Statement& step) {
    conversions_[step.target] = &step;
    const bool is_vector =
        variant_.operands[kernel_.operand_of(step.value)].plan.access == Access::vector;
    for (int word = 0; is_vector && word < input_access(step.value, step.set).words(); ++word) {
      writer_.line(text_of("need_now({}[{}]);", reference_to(step.source), word));
    }
  }

  /// Loads an input that is the same all along the row. A row that is not selected has no address.
  void load_kept(const Statement& step) {
    const AccessWriter access = input_access(step.value, step.set);
    const PlaceText place = input_place(step);
    writer_.open("");
    writer_.line(text_of("u32 words[{}] = {{}};", std::max(access.words(), 1)));
    writer_.open(variant_.selectors == 0 ? "" : "if (length != 0)");
    access.load(writer_, "words", place);
    writer_.close();
    for_each_lane(step.set, [&](const char* lane) {
      writer_.line(text_of("{} = {};", lane_of(step.target, lane),
                           access.value(type_of(step.value), "words", lane, place)));
    });
    writer_.close();
  }

  /// Returns the type that holds one staged operand in shared memory, and this thread's object.
  std::string staging_of(int allocation, int load) const {
    const int operand = kernel_.operand_of(load);
    const int piece_bytes = variant_.operands[operand].plan.access_bytes;
    return text_of("StagedVectors<{}, {}, {}, {}>({}, first_slot)",
                   variant_.vector_bytes(operand) / piece_bytes, piece_bytes, variant_.threads,
                   variant_.threads * variant_.staged_step_bytes(),
                   kernel_.allocations[allocation].offset);
  }

  void stage(const Statement& step) {
    writer_.line(text_of(
        "{}.fill<{}>(slot, [&](int slot) {{ return {}; }}, [&](int slot) {{ return {}; }});",
        staging_of(step.target, step.value), variant_.slots, places_.has_slot(step.set),
        input_place(step).address));
  }

  void unstage(const Statement& step) {
    writer_.line(text_of("{}.load(slot, {});", staging_of(step.source, step.value),
                         reference_to(step.target)));
  }

  std::string mapped(const Statement& step, std::string_view lane, int places_on) const {
    const std::string position =
        text_of(", Index{{{} + {}}}", places_.element(step.set), places_on);
    return text_of("reducer{}.map({}{})", step.value, lane_of(step.source, lane),
                   reducer_of(step.value).takes_position() ? position : "");
  }

  /// Returns the total of `count` lanes from `first` on, combined in pairs and then pairs of pairs.
  std::string folded(const Statement& step, int first, int count) const {
    return count == 1
               ? mapped(step, std::to_string(first), first)
               : text_of("reducer{}.combine({}, {})", step.value, folded(step, first, count / 2),
                         folded(step, first + (count / 2), count - (count / 2)));
  }

  std::string batch_total(const Statement& step) const {
    const int lanes = places_.lanes(step.set);
    const BuiltInReducer& reducer = reducer_of(step.value);
    if (lanes == 1 || !reducer.is_batched()) {
      return folded(step, 0, lanes);
    }
    std::vector<std::string> positions;
    positions.reserve(lanes);
    for (int lane = 0; lane < lanes; ++lane) {
      positions.push_back(text_of("{} + {}", places_.element(step.set), lane));
    }
    return text_of("reducer{}.map_batch({}{})", step.value, reference_to(step.source),
                   reducer.takes_position()
                       ? text_of(", Lanes<i64, {}>{{{{{}}}}}", lanes, joined(positions, ", "))
                       : "");
  }

  void accumulate(const Statement& step) {
    for_each_lane(LaneSet::row, [&](const char* lane) {
      writer_.line(text_of("{0} = reducer{1}.combine({0}, {2});", lane_of(step.target, lane),
                           step.value,
                           variant_.is_across ? mapped(step, lane, 0) : batch_total(step)));
    });
  }

  void finish(const Statement& step) {
    for_each_lane(LaneSet::row, [&](const char* lane) {
      writer_.line(text_of("{} = {}(reducer{}.finish({}, header.reduced_count));",
                           lane_of(step.target, lane),
                           reducer_of(step.value).outputs > 1 ? "weft::get<0>" : "", step.value,
                           lane_of(step.source, lane)));
    });
  }

  void store(const Statement& step) {
    std::vector<std::string> conditions;
    if (step.set == LaneSet::row) {
      conditions = {"rank == 0", "length != 0"};
    }
    if (variant_.selectors != 0) {
      conditions.push_back(text_of("selection.keeps(arguments.operands[{}])", step.value));
    }
    writer_.open(conditions.empty() ? "" : text_of("if ({})", joined(conditions, " && ")));
    AccessWriter(variant_.operands[step.value], places_.lanes(step.set))
        .store(writer_, reference_to(step.source) + ".lane", places_.place(step.value, step.set));
    writer_.close();
  }

  RowPlaces places_;
  /// The statement that converts an input, by the lanes that it would fill.
  std::map<int, const Statement*> conversions_;
};

}  // namespace

std::string emit_gpu_kernel(const Kernel& kernel) {
  return GpuRowEmitter(kernel).emit();
}

}  // namespace weft::detail::fusion
