// Writes a row kernel as source text, which calls weft/device/rows/.
#include "fusion/codegen/emit.hpp"

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/rows/kernel.hpp"
#include "jit/compiler.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {
namespace {

class KernelEmitter {
  using Do = Statement::Kind;
  using Memory = Allocation::Kind;

 public:
  explicit KernelEmitter(const Kernel& kernel) : kernel_(kernel), variant_(kernel.variant) {}

  std::string emit() {
    emit_shape();
    if (variant_.on_cpu) {
      writer_.open(text_of(
          "extern \"C\" __attribute__((visibility(\"default\"), flatten)) WEFT_INTERLEAVED\n"
          "void {}(const weft_row::Arguments& arguments, unsigned first, unsigned end,\n"
          "    [[maybe_unused]] char* buffer, [[maybe_unused]] long long buffer_length)",
          kernel_symbol));
      writer_.open("for (unsigned item = first; item < end; ++item)");
      writer_.line("weft_row row(arguments, item);");
    } else {
      writer_.open(
          text_of("extern \"C\" WEFT_UNSPILLED_KERNEL(weft_shape::threads)\n"
                  "{}(const WEFT_GRID_CONSTANT weft_row::Arguments arguments)",
                  kernel_symbol));
      writer_.line("weft_row row(arguments);");
    }
    writer_.line("auto vectors = row.vectors();");
    if (variant_.single_slots != 0) {
      writer_.line("auto singles = row.singles();");
    }
    emit_statements(kernel_.body, "0");
    if (variant_.on_cpu) {
      writer_.close();
    }
    writer_.close();
    return writer_.text();
  }

 private:
  void emit_shape() {
    writer_.open("struct weft_shape");
    const auto constant = [&](const char* name, auto value) {
      writer_.line(text_of("static constexpr auto {} = {};", name, value));
    };
    constant("is_across", variant_.is_across);
    constant("has_outer_axes", variant_.has_outer_axes);
    constant("has_many_axes", variant_.has_many_axes);
    constant("rank", reduce_rank_capacity(variant_.operands.size() + variant_.selectors, 0));
    constant("outputs", std::ssize(kernel_.program.results));
    constant("selectors", variant_.selectors);
    constant("vector", variant_.vector);
    constant("kept_lanes", variant_.kept_lanes());
    constant("peeled", variant_.peeled);
    constant("slots", variant_.slots);
    constant("single_slots", variant_.single_slots);
    constant("team", variant_.team);
    constant("side_by_side", variant_.side_by_side);
    constant("cluster", variant_.cluster);
    constant("threads", variant_.threads);
    constant("wave_size", variant_.wave_size);
    constant("staged_slot_bytes", variant_.threads * variant_.staged_step_bytes());
    writer_.close(";");
    std::vector<std::string> policies;
    for (const OperandVariant& operand : variant_.operands) {
      policies.push_back(fixed_policy(operand));
    }
    writer_.line(
        text_of("using weft_row = weft::detail::Row<weft_shape, {}>;\n", policy_list(policies)));
  }

  void declare(int id) {
    const Allocation& allocation = kernel_.allocations[id];
    const Instruction& step = kernel_.program[allocation.value];
    const std::string name = name_of(kernel_, id);
    const char* set = name_of(allocation.set);
    if (allocation.is_shared()) {
      writer_.line(text_of("constexpr unsigned {} = {};", name, allocation.offset));
    } else if (allocation.kind == Memory::saved) {
      writer_.line(text_of("auto* const {} = reinterpret_cast<{}*>(buffer + {} * buffer_length);",
                           name, cpp_name_of(step.type), allocation.offset));
    } else if (allocation.kind == Memory::fetched) {
      writer_.line(text_of("decltype({0})::Load<{1}> {2}[{0}.slots];", set,
                           kernel_.operand_of(allocation.value), name));
    } else if (allocation.kind == Memory::totals) {
      const int value = allocation.value;
      writer_.line(text_of("auto reducer{} = {};", value, spell(step.op, step.type, {})));
      writer_.line(text_of(
          "const weft::detail::ReducerBody<decltype(reducer{0})> body{0}(&reducer{0});", value));
      writer_.line(
          text_of("static_assert(weft::detail::padded_size<decltype(body{}.identity())> == {});",
                  value, step.total_bytes()));
      writer_.line(text_of("auto {} = row.identity(body{});", name, value));
    } else {
      writer_.line(text_of("weft::detail::Lanes<{}, {}.lanes> {}{};", cpp_name_of(step.type), set,
                           name,
                           allocation.kind == Memory::held ? text_of("[{}.slots]", set) : ""));
    }
  }

  std::string reference_to(int id) const {
    if (id < 0) {
      return "";
    }
    const Memory kind = kernel_.allocations[id].kind;
    return name_of(kernel_, id) + (kind == Memory::fetched || kind == Memory::held ? "[slot]" : "");
  }

  std::string code_of(const Statement& statement, const char* lane) const {
    const bool has_step = statement.value >= 0 && statement.kind != Do::store;
    const DType type = has_step ? kernel_.program[statement.value].type : DType::boolean;
    return text_of(fmt::runtime(rule_of(statement.kind).code),
                   fmt::arg("set", name_of(statement.set)),
                   fmt::arg("target", reference_to(statement.target)),
                   fmt::arg("source", reference_to(statement.source)),
                   fmt::arg("value", statement.value), fmt::arg("type", cpp_name_of(type)),
                   fmt::arg("operand", has_step ? kernel_.operand_of(statement.value) : 0),
                   fmt::arg("lane", lane), fmt::arg("exchange", statement.exchange),
                   fmt::arg("bytes", statement.bytes),
                   fmt::arg("slot", statement.set == LaneSet::row ? "" : ", slot"));
  }

  void emit_statements(const Statements& statements, const char* lane) {
    for (const Statement& statement : statements) {
      if (statement.kind == Do::allocate) {
        declare(statement.target);
      } else if (statement.kind == Do::compute) {
        const Instruction& step = kernel_.program[statement.value];
        const bool is_redone = is_redoing_ && step.op.is(OpId::quick_quotient);
        writer_.define(statement.value,
                       is_redone ? text_of("v{} / v{}", step.arguments[0], step.arguments[1]) : "");
      } else if (statement.kind > Do::if_present) {
        writer_.line(code_of(statement, lane));
      } else if (has_quick_quotient(statement)) {
        // A vector is checked as a whole, since a branch for each element would cost what it saves.
        writer_.open("");
        writer_.line("bool is_exact = true;");
        emit_block(statement, lane);
        writer_.open("if (__builtin_expect(!is_exact, 0))");
        is_redoing_ = true;
        emit_block(statement, lane);
        is_redoing_ = false;
        writer_.close();
        writer_.close();
      } else {
        emit_block(statement, lane);
      }
    }
  }

  void emit_block(const Statement& statement, const char* lane) {
    if (statement.kind == Do::for_lanes && variant_.on_cpu) {
      writer_.line("WEFT_LANE_LOOP");
    } else if (statement.kind != Do::if_present) {
      writer_.line(statement.kind == Do::for_chunks ? "WEFT_NO_UNROLL" : "WEFT_UNROLL");
    }
    writer_.open(code_of(statement, lane));
    emit_statements(statement.body, statement.kind == Do::for_lanes ? "lane" : lane);
    writer_.close();
  }

  bool has_quick_quotient(const Statement& block) const {
    return std::ranges::any_of(block.body, [&](const Statement& one) {
      return one.kind == Do::compute && kernel_.program[one.value].op.is(OpId::quick_quotient);
    });
  }

  /// Whether it is writing the copy of a loop that divides in the ordinary way.
  bool is_redoing_ = false;
  const Kernel& kernel_;
  const RowVariant& variant_;
  SourceWriter writer_{kernel_.program};
};

}  // namespace

std::string emit_kernel(const Kernel& kernel) {
  return KernelEmitter(kernel).emit();
}

}  // namespace weft::detail::fusion
