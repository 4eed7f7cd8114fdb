#include "jit/fusion/emit_rows.hpp"

#include <algorithm>

#include "core/dtype_names.hpp"
#include "core/text.hpp"
#include "jit/compiler.hpp"
#include "jit/fusion/emit.hpp"
#include "weft/device/reduce/arguments.hpp"

namespace weft::detail::fusion {
namespace {

/// The first and the last pass that read each value which varies along the row. It is computed in
/// the first, so that it takes a register for as short a time as can be.
struct Lifetimes {
  explicit Lifetimes(const Program& program)
      : first(program.size(), program.phases() + 1), last(program.size(), -1) {
    const auto read = [&](int id, int pass) {
      first[id] = std::min(first[id], pass);
      last[id] = std::max(last[id], pass);
    };
    const int phases = program.phases();
    for (const int id : program.result_ids()) {
      read(id, phases);
    }
    for (int id = program.size() - 1; id >= 0; --id) {
      const bool is_reduction = program[id].action == Instruction::Action::reduce;
      for (const int argument : program[id].arguments) {
        read(argument, is_reduction ? program[id].phase - 1 : first[id]);
      }
    }
  }

  std::vector<int> first;
  std::vector<int> last;
};

class RowEmitter {
 public:
  RowEmitter(const Program& program, bool rereads)
      : program_(program),
        rereads_(rereads),
        outputs_(static_cast<int>(program.results.size())),
        phases_(program.phases()),
        lifetimes_(program) {}

  std::string emit() {
    writer_.open(
        text_of("extern \"C\" WEFT_UNSPILLED_KERNEL(weft_threads)\n"
                "{}(const WEFT_GRID_CONSTANT weft_row::Arguments arguments)",
                kernel_symbol));
    writer_.line("weft_row row(arguments);");
    for (int pass = 0; pass <= phases_; ++pass) {
      emit_pass(pass);
    }
    for (int i = 0; i < outputs_; ++i) {
      if (program_.results[i].is_kept) {
        writer_.line(text_of("row.store_once<{}>(v{});", i, program_.results[i].instruction));
      }
    }
    writer_.close();
    return writer_.text();
  }

 private:
  bool varies(int id) const { return program_[id].level == Level::element; }
  bool is_load(int id) const { return program_[id].action == Instruction::Action::load; }
  int operand_of(int id) const { return outputs_ + program_[id].input; }
  std::string lanes_type(int id) const {
    return text_of("weft::detail::Lanes<{}, weft_row::vector>", cpp_name_of(program_[id].type));
  }
  bool is_held(int id) const {
    return !rereads_ && !is_load(id) && lifetimes_.last[id] > lifetimes_.first[id];
  }
  bool is_made_in(int id, int pass) const { return rereads_ || lifetimes_.first[id] == pass; }

  /// What becomes known with the end of round `phase`, and is the same all along the row.
  void define_kept(int phase) {
    for (int id = 0; id < program_.size(); ++id) {
      if (varies(id) || program_[id].phase != phase) {
        continue;
      }
      if (is_load(id)) {
        writer_.define(
            program_, id,
            text_of("row.load_once<{}, {}>()", operand_of(id), cpp_name_of(program_[id].type)));
      } else if (program_[id].action == Instruction::Action::reduce) {
        writer_.define(program_, id, text_of("row.reduce(body{0}, total{0})", id));
      } else {
        writer_.define(program_, id);
      }
    }
  }

  /// The varying values that a pass names, in order.
  std::vector<int> values_in(int pass, const std::vector<int>& wanted) const {
    std::vector<bool> needed(program_.size());
    for (const int id : wanted) {
      needed[id] = true;
    }
    std::vector<int> values;
    for (int id = program_.size() - 1; id >= 0; --id) {
      if (needed[id] && varies(id)) {
        values.push_back(id);
        for (const int argument : program_[id].arguments) {
          needed[argument] = needed[argument] || is_made_in(id, pass);
        }
      }
    }
    std::ranges::reverse(values);
    return values;
  }

  /// A value that a pass gathers into a vector, and the statement that then takes it.
  struct Sink {
    int value;
    std::string statement;
  };

  std::vector<Sink> declare_sinks(int pass) {
    std::vector<Sink> sinks;
    for (const int id : program_.reductions(pass + 1)) {
      writer_.line(text_of("const auto reducer{} = {};", id, program_[id].code));
      writer_.line(
          text_of("const weft::detail::ReducerBody<weft::detail::Plain<decltype(reducer{0})>> "
                  "body{0}(&reducer{0});",
                  id));
      writer_.line(text_of("auto total{0} = body{0}.identity();", id));
      sinks.push_back({program_[id].arguments[0],
                       text_of("total{0} = body{0}.combine(total{0}, "
                               "body{0}.map_batch<weft_row::vector>(sink{1}{2}));",
                               id, sinks.size(),
                               program_[id].takes_position() ? ", row.positions(slot)" : "")});
    }
    for (int i = 0; i < outputs_ && pass == phases_; ++i) {
      if (!program_.results[i].is_kept) {
        sinks.push_back({program_.results[i].instruction,
                         text_of("row.store<{}>(slot, sink{});", i, sinks.size())});
      }
    }
    return sinks;
  }

  void start_loads(int pass, const std::vector<int>& values) {
    for (const int id : values) {
      if (is_load(id) && is_made_in(id, pass)) {
        writer_.line(text_of("weft_row::Load<{}> load{}[weft_row::slots];", operand_of(id), id));
        writer_.line(text_of("row.start<{}>(load{});", operand_of(id), id));
      } else if (is_held(id) && is_made_in(id, pass)) {
        writer_.line(text_of("{} held{}[weft_row::slots];", lanes_type(id), id));
      }
    }
  }

  void emit_slots(int pass, const std::vector<int>& values, const std::vector<Sink>& sinks) {
    writer_.open_unrolled("slot", "weft_row::slots");
    writer_.open("if (row.has(slot))");
    for (const int id : values) {
      if (is_load(id)) {
        writer_.line(text_of("const auto lanes{0} = row.finish<{1}, {2}>(load{0}, slot);", id,
                             operand_of(id), cpp_name_of(program_[id].type)));
      }
    }
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      writer_.line(text_of("{} sink{};", lanes_type(sinks[i].value), i));
    }
    writer_.open_unrolled("lane", "weft_row::vector");
    for (const int id : values) {
      if (is_load(id) || !is_made_in(id, pass)) {
        writer_.define(program_, id,
                       is_load(id) ? text_of("lanes{}.lane[lane]", id)
                                   : text_of("held{}[slot].lane[lane]", id));
        continue;
      }
      writer_.define(program_, id);
      if (is_held(id)) {
        writer_.line(text_of("held{0}[slot].lane[lane] = v{0};", id));
      }
    }
    for (std::size_t i = 0; i < sinks.size(); ++i) {
      writer_.line(text_of("sink{}.lane[lane] = v{};", i, sinks[i].value));
    }
    writer_.close();
    for (const Sink& sink : sinks) {
      writer_.line(sink.statement);
    }
    writer_.close();
    writer_.close();
  }

  void emit_pass(int pass) {
    define_kept(pass);
    const std::vector<Sink> sinks = declare_sinks(pass);
    if (sinks.empty()) {
      return;
    }
    std::vector<int> wanted(sinks.size());
    std::ranges::transform(sinks, wanted.begin(), &Sink::value);
    const std::vector<int> values = values_in(pass, wanted);
    if (rereads_) {
      writer_.line("row.first_chunk();");
      writer_.open("do");
    }
    start_loads(pass, values);
    emit_slots(pass, values, sinks);
    if (rereads_) {
      writer_.close(" while (row.next_chunk());");
    }
  }

  const Program& program_;
  bool rereads_;
  int outputs_;
  int phases_;
  Lifetimes lifetimes_;
  SourceWriter writer_;
};

}  // namespace

int count_held_values(const Program& program) {
  const Lifetimes lifetimes(program);
  std::vector<int> changes(program.phases() + 1);
  for (int id = 0; id < program.size(); ++id) {
    if (program[id].level == Level::element && program[id].action != Instruction::Action::load &&
        lifetimes.last[id] > lifetimes.first[id]) {
      ++changes[lifetimes.first[id]];
      --changes[lifetimes.last[id]];
    }
  }
  int held = 0;
  int most = 0;
  for (const int change : changes) {
    held += change;
    most = std::max(most, held);
  }
  return most;
}

std::string emit_rows(const Program& program, const RowVariant& variant, const Target& target) {
  std::vector<std::string> policies;
  for (const OperandVariant& operand : variant.operands) {
    policies.push_back(fixed_policy(operand));
  }
  return text_of(
      "constexpr int weft_threads = {};\n"
      "using weft_row = weft::detail::RowWork<{}, {}, {}, {}, {}, {}, {}>;\n\n{}",
      variant.block_threads, variant.vector, variant.slots, variant.team, target.wave_size,
      reduce_rank_capacity(variant.operands.size(), 0), variant.has_outer_axes,
      policy_list(policies), RowEmitter(program, variant.rereads).emit());
}

}  // namespace weft::detail::fusion
