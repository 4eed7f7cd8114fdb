// Writes the CPU's row kernel as source text, which calls weft/device/rows/host_row.hpp.
#include <stdexcept>

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"
#include "fusion/codegen/rows/emitter.hpp"
#include "jit/compiler.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {
namespace {

/// Returns the text of a statement, with fields for CpuEmitter to fill.
const char* pattern_of(Statement::Kind kind) {
  using enum Statement::Kind;
  switch (kind) {
    case for_chunks:
      return "for ({set}.first_chunk(); {set}.has(0); {set}.next_chunk())";
    case for_slots:
      return "for (int slot = 0; slot < {set}.slots; ++slot)";
    case for_lanes:
      return "for (int lane = 0; lane < {set}.lanes; ++lane)";
    case if_present:
      return "if ({set}.has(slot))";
    case read:
      return "const {type} v{value} = {source}.lane[{lane}];";
    case write:
      return "{target}.lane[{lane}] = v{value};";
    case load:
      return "row.load<{operand}>({target});";
    case fetch:
      return "{set}.fetch<{operand}>({target}, slot);";
    case prefetch:
      return "{set}.prefetch();";
    case save:
      return "{set}.save({target}, {source});";
    case restore:
      return "{set}.restore({target}, {source});";
    case convert:
      return "{set}.convert<{operand}>({target}, {source}, slot);";
    case accumulate:
      return "{set}.accumulate(body{value}, {target}, {source}, slot);";
    case store:
      return "{set}.store<{value}>({source}{slot});";
    case finish:
      return "row.finish(body{value}, {target}, {source});";
    default:
      throw std::logic_error(text_of("the CPU has no statement \"{}\"", rule_of(kind).name));
  }
}

class CpuEmitter final : RowEmitter {
 public:
  explicit CpuEmitter(const Kernel& kernel) : RowEmitter(kernel) {}

  std::string emit() {
    emit_shape();
    writer_.open(
        text_of("extern \"C\" __attribute__((visibility(\"default\"), flatten)) WEFT_INTERLEAVED\n"
                "void {}(const weft_row::Arguments& arguments, unsigned first, unsigned end,\n"
                "    [[maybe_unused]] char* buffer, [[maybe_unused]] long long buffer_length)",
                kernel_symbol));
    writer_.open("for (unsigned item = first; item < end; ++item)");
    writer_.line("weft_row row(arguments, item);");
    writer_.line("auto vectors = row.vectors();");
    if (variant_.single_slots != 0) {
      writer_.line("auto singles = row.singles();");
    }
    emit_statements(kernel_.body, "0");
    writer_.close();
    writer_.close();
    return writer_.text();
  }

 private:
  void emit_shape() {
    writer_.open("struct weft_shape");
    const auto constant = [&](const char* name, auto value) {
      writer_.line(text_of("static constexpr auto {} = {};", name, value));
    };
    constant("has_outer_axes", variant_.has_outer_axes);
    constant("rank", reduce_rank_capacity(variant_.operands.size() + variant_.selectors, 0));
    constant("outputs", std::ssize(kernel_.program.results));
    constant("selectors", variant_.selectors);
    constant("vector", variant_.vector);
    writer_.close(";");
    std::vector<std::string> policies;
    for (const OperandVariant& operand : variant_.operands) {
      policies.push_back(fixed_policy(operand));
    }
    writer_.line(
        text_of("using weft_row = weft::detail::Row<weft_shape, {}>;\n", policy_list(policies)));
  }

  void declare(int id) override {
    const Allocation& allocation = kernel_.allocations[id];
    const Instruction& step = kernel_.program[allocation.value];
    const std::string name = name_of(kernel_, id);
    const char* set = name_of(allocation.set);
    if (allocation.kind == Memory::saved) {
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
      writer_.line(
          text_of("weft::detail::Lanes<{}, {}.lanes> {};", cpp_name_of(step.type), set, name));
    }
  }

  std::string code_of(const Statement& statement, const char* lane) const {
    const bool has_step = statement.value >= 0 && statement.kind != Do::store;
    const DType type = has_step ? kernel_.program[statement.value].type : DType::boolean;
    return text_of(
        fmt::runtime(pattern_of(statement.kind)), fmt::arg("set", name_of(statement.set)),
        fmt::arg("target", reference_to(statement.target)),
        fmt::arg("source", reference_to(statement.source)), fmt::arg("value", statement.value),
        fmt::arg("type", cpp_name_of(type)),
        fmt::arg("operand", has_step ? kernel_.operand_of(statement.value) : 0),
        fmt::arg("lane", lane), fmt::arg("slot", statement.set == LaneSet::row ? "" : ", slot"));
  }

  void emit_step(const Statement& step, const char* lane) override {
    writer_.line(code_of(step, lane));
  }

  void emit_block(const Statement& block, const char* lane) override {
    if (block.kind == Do::for_lanes) {
      writer_.line("WEFT_LANE_LOOP");
    }
    writer_.open(code_of(block, lane));
    emit_statements(block.body, block.kind == Do::for_lanes ? "lane" : lane);
    writer_.close();
  }
};

}  // namespace

std::string emit_cpu_kernel(const Kernel& kernel) {
  return CpuEmitter(kernel).emit();
}

}  // namespace weft::detail::fusion
