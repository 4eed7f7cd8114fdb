// Writes a program as a body for the line kernels. Its `map` has the work before the round along
// the lines, and its `finish` the work after.
#include "fusion/codegen/lines.hpp"

#include "core/dtype_names.hpp"
#include "kernels/lines/scan.hpp"
#include "kernels/lines/segments.hpp"
#include "kernels/lines/source.hpp"
#include "kernels/lines/top.hpp"

namespace weft::detail::fusion {
namespace {

class LineBodyEmitter {
 public:
  explicit LineBodyEmitter(const Program& program)
      : program_(program), leader_of_(program.size(), -1) {
    for (int id = 0; id < program.size(); ++id) {
      if (!program[id].is_along()) {
        continue;
      }
      const auto sibling = std::ranges::find_if(leaders_, [&](int other) {
        return op(other).is_sibling_of(op(id)) && program[other].arguments == program[id].arguments;
      });
      leader_of_[id] = sibling != leaders_.end() ? *sibling : leaders_.emplace_back(id);
    }
  }

  LineKernel kernel() const { return op(leaders_[0]).kernel; }
  int key_bytes() const {
    return std::max(size_of(program_[program_[leaders_[0]].arguments[0]].type), 4);
  }

  u32 offset_outputs() const {
    u32 outputs = 0;
    for (int i = 0; i < std::ssize(program_.results) && kernel() == LineKernel::sort; ++i) {
      outputs |= op(program_.results[i].instruction).result == 1 ? 1U << i : 0;
    }
    return outputs;
  }

  /// Leaves out any padding.
  int total_bytes() const {
    int bytes = 0;
    for (const int id : leaders_) {
      const auto& reduction = op(id).reduction;
      bytes += reduction ? reduction->total_bytes() : 4;
      for (const int argument : reduction ? std::vector<int>() : program_[id].arguments) {
        bytes += size_of(program_[argument].type);
      }
    }
    return bytes;
  }

  std::string emit() {
    std::string combinations;
    for (const int id : leaders_) {
      combinations += op(id).combine ? emit_combination(id) : "";
    }
    std::vector<int> arguments;
    for (const int id : leaders_) {
      arguments.insert(arguments.end(), program_[id].arguments.begin(),
                       program_[id].arguments.end());
    }
    const std::vector<bool> before = program_.needed_for(arguments);
    const std::vector<bool> after = program_.needed_for(program_.result_ids());
    writer_.open(text_of("struct {}", stage_entry));
    emit_types(before, after);
    emit_total();
    emit_map(before);
    emit_finish(after);
    writer_.close(";");
    return combinations + writer_.text();
  }

 private:
  const Along& op(int id) const { return program_[id].op.as<Along>(); }
  std::string_view type_of(int id) const { return cpp_name_of(program_[id].type); }
  bool combines() const { return kernel() < LineKernel::top; }

  template <class Describe>
  std::string each_leader(Describe describe, std::string_view separator = ", ") const {
    std::vector<std::string> items;
    std::ranges::transform(leaders_, std::back_inserter(items), describe);
    return joined(items, separator);
  }

  /// Describes each of the marked loads, in the order of the kernel's inputs.
  std::vector<std::string> loads(const std::vector<bool>& marked, std::string_view pattern) const {
    std::vector<std::string> texts(program_.inputs);
    for (int id = 0; id < program_.size(); ++id) {
      if (program_[id].is_load() && marked[id]) {
        texts[program_[id].input()] = text_of(fmt::runtime(pattern), fmt::arg("type", type_of(id)),
                                              fmt::arg("input", program_[id].input()));
      }
    }
    std::erase(texts, "");
    return texts;
  }

  /// A user's function has no identity, so its total says whether it has any element yet.
  std::string emit_combination(int id) const {
    const Graph& graph = *op(id).combine;
    const auto count = static_cast<int>(graph.outputs.size());
    LineWriter writer;
    writer.open(text_of("struct weft_scanned{}", id));
    for (int i = 0; i < count; ++i) {
      writer.line(text_of("{} of{};", type_of(program_[id].arguments[i]), i));
    }
    writer.line("unsigned exists;");
    writer.open(
        text_of("WEFT_INLINE weft_scanned{0} then(const weft_scanned{0}& later) const", id));
    // A branch is slow, but source text may fail on the zeros of a total that has no element.
    if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op.is<UserCall>(); })) {
      writer.line("if (!exists || !later.exists) return exists ? *this : later;");
    }
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      const Node& own = graph.nodes[node];
      writer.line(text_of("const {} v{} = {};", cpp_name_of(own.held_type()), node,
                          own.op.is<Input>()
                              ? text_of("{}of{}", node < count ? "" : "later.", node % count)
                              : spell(own.op, own.held_type(), own.operands)));
    }
    std::string results;
    for (int i = 0; i < count; ++i) {
      results +=
          text_of("later.exists ? (exists ? v{0} : later.of{1}) : of{1}, ", graph.outputs[i], i);
    }
    writer.line(text_of("return {{{}exists | later.exists}};", results));
    writer.close();
    writer.close(";");
    return writer.lines();
  }

  void emit_types(const std::vector<bool>& before, const std::vector<bool>& after) {
    std::vector<std::string> parameters = loads(std::vector(program_.size(), true), "{type}");
    // The last input has the elements' positions.
    parameters.emplace_back("long long");
    std::vector<std::string> mapped = loads(before, "{input}");
    if (takes_position()) {
      mapped.push_back(std::to_string(program_.inputs));
    }
    std::vector<std::string_view> results;
    std::ranges::transform(program_.result_ids(), std::back_inserter(results),
                           [&](int id) { return type_of(id); });
    writer_.line(text_of("using Parameters = weft::detail::List<{}>;", joined(parameters, ", ")));
    writer_.line(text_of("using Results = weft::detail::List<{}>;", joined(results, ", ")));
    writer_.line(text_of("using MapInputs = weft::detail::Indices<{}>;", joined(mapped, ", ")));
    writer_.line(text_of("using FinishInputs = weft::detail::Indices<{}>;",
                         joined(loads(after, "{input}"), ", ")));
    writer_.line("static constexpr bool needs_elements = false;");
    writer_.line(text_of("static constexpr unsigned offset_outputs = {};", offset_outputs()));
    writer_.line(text_of("explicit {}(const void*) {{}}", stage_entry));
  }

  bool takes_position(int id) const {
    const auto& reduction = op(id).reduction;
    return reduction && reduction->reducer->takes_position();
  }
  bool takes_position() const {
    return std::ranges::any_of(leaders_, [&](int id) { return takes_position(id); });
  }

  void emit_total() {
    if (!combines()) {
      writer_.line(kernel() == LineKernel::sort
                       ? "using Total = long long;"
                       : text_of("using Total = weft::detail::Ranked<{}>;",
                                 type_of(program_[leaders_[0]].arguments[0])));
      writer_.line("Total identity() const { return {}; }");
      writer_.line("Total combine(Total a, Total) const { return a; }");
      return;
    }
    for (const int id : leaders_) {
      if (const std::optional<Reduce>& reduction = op(id).reduction) {
        declare_reducer(writer_, id, *reduction);
      }
    }
    writer_.line(text_of("struct Total {{ {} }};",
                         each_leader(
                             [&](int id) {
                               return op(id).combine ? text_of("weft_scanned{0} of{0};", id)
                                                     : text_of("Body{0}::Total of{0};", id);
                             },
                             " ")));
    writer_.line(text_of("Total identity() const {{ return {{{}}}; }}", each_leader([&](int id) {
                           return op(id).combine ? "{}" : text_of("body{}().identity()", id);
                         })));
    writer_.line(text_of("WEFT_INLINE Total combine(Total a, Total b) const {{ return {{{}}}; }}",
                         each_leader([&](int id) {
                           return op(id).combine
                                      ? text_of("a.of{0}.then(b.of{0})", id)
                                      : text_of("body{0}().combine(a.of{0}, b.of{0})", id);
                         })));
  }

  void define(const std::vector<bool>& marked) {
    for (int id = 0; id < program_.size(); ++id) {
      if (marked[id]) {
        writer_.define(id, program_[id].is_load() ? text_of("in{}", program_[id].input())
                                                  : (program_[id].is_along() ? result_of(id) : ""));
      }
    }
  }

  std::string result_of(int id) const {
    if (!combines()) {
      return kernel() == LineKernel::top && op(id).result == 0 ? "total.value" : "count";
    }
    return op(id).combine
               ? text_of("total.of{}.of{}", leader_of_[id], op(id).result)
               : text_of("weft::get<0>(body{0}().finish(total.of{0}, count))", leader_of_[id]);
  }

  void emit_map(const std::vector<bool>& before) {
    std::vector<std::string> parameters = loads(before, "{type} in{input}");
    if (takes_position()) {
      parameters.emplace_back("long long position");
    }
    writer_.open(text_of("WEFT_INLINE Total map({}) const", joined(parameters, ", ")));
    define(before);
    const auto mapped = [&](int id) {
      const std::string values = "v" + joined(program_[id].arguments, ", v");
      if (!combines()) {
        return kernel() == LineKernel::top ? text_of("Total::of({})", values) : values;
      }
      return op(id).combine ? text_of("{{{}, 1}}", values)
                            : text_of("body{}().map({}{})", id, values,
                                      takes_position(id) ? ", position" : "");
    };
    writer_.line(combines() ? text_of("return {{{}}};", each_leader(mapped))
                            : text_of("return {};", mapped(leaders_[0])));
    writer_.close();
  }

  void emit_finish(const std::vector<bool>& after) {
    std::vector<std::string> parameters = loads(after, "{type} in{input}");
    parameters.insert(parameters.begin(), "Total total, long long count");
    writer_.open(text_of("WEFT_INLINE auto finish({}) const", joined(parameters, ", ")));
    define(after);
    return_results(writer_, program_);
    writer_.close();
  }

  const Program& program_;
  /// The first instruction of each operation along the lines, and for each instruction that one.
  std::vector<int> leaders_;
  std::vector<int> leader_of_;
  SourceWriter writer_{program_};
};

class LineStage final : public OwnLines {
 public:
  LineStage(LineBodyEmitter&& emitter, const UserSource& preamble)
      : OwnLines(
            fusion_name,
            std::make_shared<const UserSource>(preamble.followed_by(stage_entry, emitter.emit())),
            emitter.total_bytes()),
        kernel_(emitter.kernel()),
        key_bytes_(emitter.key_bytes()),
        offset_outputs_(emitter.offset_outputs()) {}

  WorkPointer bind(const Request& request) const override {
    if (kernel_ == LineKernel::scan) {
      return request.make<ScanWork>(*this, request);
    }
    if (kernel_ == LineKernel::top) {
      return request.make<TopWork>(*this, request, key_bytes_);
    }
    const Inputs inputs = in(std::span(request.inputs.begin(), request.inputs.end() - 1));
    const Operand& last = request.inputs[inputs.size()];
    Axes axes = request.axes;
    const Request own = request.for_step(request.outputs, inputs, axes, request.prepared);
    if (kernel_ == LineKernel::sort) {
      return request.make<SortWork>(*this, own, inputs[inputs.size() - 1].view().shape(),
                                    static_cast<i64>(payload_of(last)[0]), offset_outputs_);
    }
    axes.offsets = {std::shared_ptr<const View>(), &last.view()};
    return request.make<SegmentWork>(*this, own);
  }

 private:
  LineKernel kernel_;
  int key_bytes_;
  u32 offset_outputs_;
};

}  // namespace

std::shared_ptr<const Function> make_line_function(const Program& program,
                                                   const UserSource& preamble) {
  return std::make_shared<const LineStage>(LineBodyEmitter(program), preamble);
}

}  // namespace weft::detail::fusion
