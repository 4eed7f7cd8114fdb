#include "fusion/codegen/emit.hpp"

#include <algorithm>

#include "core/dtype_names.hpp"
#include "core/support/text.hpp"

namespace weft::detail::fusion {
namespace {

bool is_lengthy(const Instruction& step) {
  return step.op.is<Pointwise>() && step.op.cost() != Cost::cheap;
}

bool takes_position(const Instruction& step) {
  return step.is_reduction() && step.op.as<Reduce>().reducer->takes_position();
}

/// Returns `describe(type, input)` for each of the kernel's inputs or scalars, in their order.
template <class Describe>
std::vector<std::string> each_input(const Program& program, bool only_scalars, Describe describe) {
  std::vector<std::string> texts(program.inputs);
  for (const Instruction& step : program.instructions) {
    if (step.is_load() && (!only_scalars || step.level == Level::uniform)) {
      texts[step.input()] = describe(cpp_name_of(step.type), step.input());
    }
  }
  std::erase(texts, "");
  return texts;
}

std::string parameter(std::string_view type, int input) {
  return text_of("{} in{}", type, input);
}

/// Defines the marked instructions. A load's value is its parameter and then `suffix`.
void define_marked(SourceWriter& writer, const Program& program, const std::vector<bool>& marked,
                   std::string_view suffix) {
  for (int id = 0; id < program.size(); ++id) {
    if (!marked[id]) {
      continue;
    }
    if (program[id].is_load()) {
      writer.define(id, text_of("in{}{}", program[id].input(), suffix));
    } else if (program[id].is_reduction()) {
      writer.define(id, text_of("weft::get<0>(body{0}().finish(total.of{0}, count))", id));
    } else {
      writer.define(id);
    }
  }
}

class ReducerEmitter {
 public:
  explicit ReducerEmitter(const Program& program)
      : program_(program),
        reductions_(program.reductions(1)),
        takes_position_(takes_positions(program)) {}

  std::string emit() {
    writer_.open(text_of("struct {}", stage_entry));
    writer_.line(text_of("using Batched = {};", stage_entry));
    for (const int id : reductions_) {
      declare_reducer(writer_, id, program_[id].op.as<Reduce>());
    }
    writer_.line(text_of("static constexpr bool wants_long_batches = {};",
                         each_reduction("Body{0}::wants_long_batches", " || ")));
    writer_.line(text_of("struct Total {{ {} }};", each_reduction("Body{0}::Total of{0};", " ")));
    writer_.line(text_of("Total identity() const {{ return {{{}}}; }}",
                         each_reduction("body{0}().identity()")));
    writer_.line(text_of("Total combine(Total a, Total b) const {{ return {{{}}}; }}",
                         each_reduction("body{0}().combine(a.of{0}, b.of{0})")));
    emit_batch();
    emit_single();
    emit_finish();
    writer_.close(";");
    return writer_.text();
  }

 private:
  std::string each_reduction(std::string_view pattern, std::string_view separator = ", ") const {
    std::vector<std::string> items;
    items.reserve(reductions_.size());
    for (const int id : reductions_) {
      items.push_back(text_of(fmt::runtime(pattern), id));
    }
    return joined(items, separator);
  }

  void emit_batch() {
    auto parameters = each_input(program_, false, [](std::string_view type, int input) {
      return text_of("const weft::detail::Lanes<{}, Count>& in{}", type, input);
    });
    if (takes_position_) {
      parameters.emplace_back("const weft::detail::Lanes<long long, Count>& positions");
    }
    writer_.line("template <int Count>");
    writer_.open(text_of("WEFT_INLINE Total map_batch({}) const", joined(parameters, ", ")));
    std::vector<int> arguments;
    std::vector<std::string> totals;
    for (const int id : reductions_) {
      arguments.push_back(program_[id].arguments[0]);
      writer_.line(text_of("weft::detail::Lanes<{}, Count> into{};",
                           cpp_name_of(program_[arguments.back()].type), id));
      totals.push_back(text_of("body{0}().template map_batch<Count>(into{0}{1})", id,
                               takes_position(program_[id]) ? ", positions" : ""));
    }
    writer_.open_unrolled("lane", "Count");
    define_marked(writer_, program_, program_.needed_for(arguments), ".lane[lane]");
    for (const int id : reductions_) {
      writer_.line(text_of("into{}.lane[lane] = v{};", id, program_[id].arguments[0]));
    }
    writer_.close();
    writer_.line(text_of("return {{{}}};", joined(totals, ", ")));
    writer_.close();
  }

  void emit_single() {
    auto parameters = each_input(program_, false, parameter);
    auto lanes = each_input(program_, false, [](std::string_view /*type*/, int input) {
      return text_of("{{{{in{}}}}}", input);
    });
    if (takes_position_) {
      parameters.emplace_back("weft::Index position");
      lanes.emplace_back("{{position.value}}");
    }
    writer_.open(text_of("WEFT_INLINE Total map({}) const", joined(parameters, ", ")));
    writer_.line(text_of("return map_batch<1>({});", joined(lanes, ", ")));
    writer_.close();
  }

  void emit_finish() {
    auto parameters = each_input(program_, true, parameter);
    parameters.insert(parameters.begin(), "Total total, long long count");
    writer_.open(text_of("auto finish({}) const", joined(parameters, ", ")));
    define_marked(writer_, program_, program_.needed_for(program_.result_ids()), "");
    return_results(writer_, program_);
    writer_.close();
  }

  const Program& program_;
  std::vector<int> reductions_;
  bool takes_position_;
  SourceWriter writer_{program_};
};

}  // namespace

SourceWriter::SourceWriter(const Program& program)
    : program_(program),
      shares_functions_(std::ranges::count_if(program.instructions, is_lengthy) > most_inlined) {}

void SourceWriter::define(int id, std::string_view value) {
  const Instruction& step = program_[id];
  std::string code(value);
  if (value.empty()) {
    code = shares_functions_ && is_lengthy(step) ? shared_call(step)
                                                 : spell(step.op, step.type, step.arguments);
  }
  line(text_of("const {} v{} = {};", cpp_name_of(step.type), id, code));
}

std::string SourceWriter::shared_call(const Instruction& step) {
  std::vector<int> positions;
  std::vector<std::string> parameters;
  for (const int argument : step.arguments) {
    parameters.push_back(text_of("{} v{}", cpp_name_of(program_[argument].type), positions.size()));
    positions.push_back(static_cast<int>(positions.size()));
  }
  const std::string rest = text_of("({}) {{ return {}; }}\n", joined(parameters, ", "),
                                   spell(step.op, step.type, positions));
  const auto [function, is_new] = functions_.try_emplace({step.type, rest}, std::ssize(functions_));
  if (is_new) {
    functions_text_ += text_of("WEFT_SHARED_STEP {} weft_step{}{}", cpp_name_of(step.type),
                               function->second, rest);
  }
  return text_of("weft_step{}(v{})", function->second, joined(step.arguments, ", v"));
}

void return_results(SourceWriter& writer, const Program& program) {
  std::vector<std::string_view> types;
  for (const int id : program.result_ids()) {
    types.push_back(cpp_name_of(program[id].type));
  }
  writer.line(text_of("return weft::tuple<{}>(v{});", joined(types, ", "),
                      joined(program.result_ids(), ", v")));
}

void declare_reducer(LineWriter& writer, int id, const Reduce& op) {
  const std::string object = spell(op, op.parameter, {});
  writer.line(text_of("using Reducer{} = decltype({});", id, object));
  writer.line(text_of("Reducer{0} reducer{0} = {1};", id, object));
  writer.line(text_of("using Body{0} = weft::detail::ReducerBody<Reducer{0}>;", id));
  writer.line(text_of("Body{0} body{0}() const {{ return Body{0}(&reducer{0}); }}", id));
}

bool takes_positions(const Program& program) {
  return std::ranges::any_of(program.instructions, takes_position);
}

std::string emit_map(const Program& program) {
  SourceWriter writer(program);
  writer.open(text_of("WEFT_INLINE auto {}({})", stage_entry,
                      joined(each_input(program, false, parameter), ", ")));
  define_marked(writer, program, program.needed_for(program.result_ids()), "");
  return_results(writer, program);
  writer.close();
  return writer.text();
}

std::string emit_reducer(const Program& program) {
  return ReducerEmitter(program).emit();
}

}  // namespace weft::detail::fusion
