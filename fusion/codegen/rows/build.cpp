// Lays a program out as passes over a row, with an exchange of totals after each but the last.
#include <algorithm>
#include <array>
#include <set>

#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/codegen/rows/needs.hpp"

namespace weft::detail::fusion {
namespace {

class KernelBuilder {
  using Do = Statement::Kind;
  using Memory = Allocation::Kind;

 public:
  KernelBuilder(const Program& program, const RowVariant& variant)
      : program_(program),
        variant_(variant),
        kernel_{program, variant, {}, {}},
        lifetimes_(program),
        rounds_(rounds_of(program)),
        totals_(program.size(), -1),
        staged_(program.size(), -1),
        saved_(program.size(), -1) {
    homes_.fill(std::vector<int>(program.size(), -1));
    // The few singles come first, so that their loads are under way while the vectors' are awaited.
    // On the CPU they also read elements of the vectors, which an output may then overwrite.
    if (variant.single_slots != 0) {
      sets_.push_back(LaneSet::singles);
    }
    sets_.push_back(LaneSet::vectors);
  }

  Kernel build() {
    stage_inputs();
    allocate_buffers();
    for (int pass = 0; pass < std::ssize(rounds_); ++pass) {
      for (const std::vector<int>& group : rounds_[pass].exchanges) {
        exchange(group);
      }
      define_kept(rounds_[pass]);
      add_pass(pass);
    }
    store_kept();
    return std::move(kernel_);
  }

 private:
  /// A value that a pass gathers into lanes, and the statement that then takes them.
  struct Sink {
    int value;
    Statement taker;
  };

  bool varies(int id) const { return program_[id].level == Level::element; }
  bool is_load(int id) const { return program_[id].is_load(); }
  /// Across the rows, a kept value has lanes. Any other that does not vary is a plain variable.
  bool is_variable(int id) const {
    return program_[id].level == Level::uniform || (!varies(id) && !variant_.is_across);
  }
  bool is_in_registers(LaneSet set) const {
    return set == LaneSet::singles ? !variant_.on_cpu : variant_.holding == Holding::registers;
  }
  bool is_made_in(int id, LaneSet set, int pass) const {
    return varies(id) &&
           ((!is_in_registers(set) && saved_[id] < 0) || lifetimes_.first[id] == pass);
  }
  bool is_loaded_at_use(int id, LaneSet set) const {
    return set == LaneSet::vectors && is_load(id) &&
           variant_.is_loaded_at_use(kernel_.operand_of(id));
  }
  bool is_loaded_first(int id, LaneSet set) const {
    return set == LaneSet::vectors && is_load(id) &&
           (variant_.loaded_first >> kernel_.operand_of(id) & 1) != 0;
  }
  int& home(LaneSet set, int id) { return homes_.at(varies(id) ? static_cast<int>(set) : 0)[id]; }

  int allocate(Statements& scope, Memory kind, LaneSet set, int value, i64 bytes = 0) {
    kernel_.allocations.push_back({kind, set, value, bytes});
    const auto id = static_cast<int>(kernel_.allocations.size()) - 1;
    scope.push_back({Do::allocate, set, id});
    return id;
  }

  static Statement around(Do kind, LaneSet set, Statements body) {
    return {.kind = kind, .set = set, .body = std::move(body)};
  }
  static Statement for_each_slot(LaneSet set, Statements body) {
    return around(Do::for_slots, set, {around(Do::if_present, set, std::move(body))});
  }

  void stage_inputs() {
    Statements copies;
    for (int id = 0; id < program_.size(); ++id) {
      if (is_load(id) && variant_.is_staged(kernel_.operand_of(id))) {
        staged_[id] =
            allocate(kernel_.body, Memory::staged, LaneSet::vectors, id,
                     i64{variant_.threads} * variant_.vector_bytes(kernel_.operand_of(id)));
        copies.push_back({Do::stage, LaneSet::vectors, staged_[id], -1, id});
      }
    }
    if (!copies.empty()) {
      kernel_.body.push_back(around(Do::for_chunks, LaneSet::vectors,
                                    {for_each_slot(LaneSet::vectors, std::move(copies))}));
    }
  }

  void allocate_buffers() {
    if (!variant_.on_cpu) {
      return;
    }
    const SavedValues values(program_, lifetimes_);
    for (int id = 0; id < program_.size(); ++id) {
      if (values.offsets[id] >= 0) {
        saved_[id] = allocate(kernel_.body, Memory::saved, LaneSet::row, id);
        kernel_.allocations.back().offset = values.offsets[id];
      }
    }
  }

  void define_kept(const Round& round) {
    Statements& body = kernel_.body;
    for (const int id : round.values) {
      const bool is_computed = program_[id].is_computed();
      if (is_computed && is_variable(id)) {
        body.push_back({Do::compute, LaneSet::row, -1, -1, id});
        continue;
      }
      const int lanes = home(LaneSet::row, id) = allocate(body, Memory::lanes, LaneSet::row, id);
      if (is_computed) {
        body.push_back(fill_kept(id, lanes, true));
        continue;
      }
      body.push_back({is_load(id) ? Do::load : Do::finish, LaneSet::row, lanes, totals_[id], id});
      if (is_variable(id)) {
        body.push_back({Do::read, LaneSet::row, -1, lanes, id});
      }
    }
  }

  Statement fill_kept(int id, int lanes, bool computes) {
    Statements work;
    std::vector<int> read = computes ? program_[id].arguments : std::vector{id};
    std::ranges::sort(read);
    read.erase(std::unique(read.begin(), read.end()), read.end());
    for (const int value : read) {
      if (!is_variable(value)) {
        work.push_back({Do::read, LaneSet::row, -1, home(LaneSet::row, value), value});
      }
    }
    if (computes) {
      work.push_back({Do::compute, LaneSet::row, -1, -1, id});
    }
    work.push_back({Do::write, LaneSet::row, lanes, -1, id});
    return around(Do::for_lanes, LaneSet::row, std::move(work));
  }

  void store_kept() {
    for (int i = 0; i < std::ssize(program_.results); ++i) {
      if (const auto [id, is_kept] = program_.results[i]; is_kept) {
        const int lanes = allocate(kernel_.body, Memory::lanes, LaneSet::row, id);
        kernel_.body.push_back(fill_kept(id, lanes, false));
        kernel_.body.push_back({Do::store, LaneSet::row, -1, lanes, i});
      }
    }
  }

  std::vector<Sink> sinks_of(int pass) {
    std::vector<Sink> sinks;
    if (pass + 1 == std::ssize(rounds_)) {
      for (int i = 0; i < std::ssize(program_.results); ++i) {
        if (!program_.results[i].is_kept) {
          sinks.push_back({program_.results[i].instruction, {Do::store, LaneSet::row, -1, -1, i}});
        }
      }
      return sinks;
    }
    for (const int id : rounds_[pass + 1].values) {
      if (program_[id].is_reduction()) {
        totals_[id] = allocate(kernel_.body, Memory::totals, LaneSet::row, id);
        sinks.push_back(
            {program_[id].arguments[0], {Do::accumulate, LaneSet::row, totals_[id], -1, id}});
      }
    }
    return sinks;
  }

  /// The values that a pass names and that are no variables, in order.
  std::vector<int> values_in(LaneSet set, int pass, const std::vector<Sink>& sinks) const {
    std::set<int> waiting;
    for (const Sink& sink : sinks) {
      waiting.insert(sink.value);
    }
    std::vector<int> values;
    while (!waiting.empty()) {
      const int id = waiting.extract(std::prev(waiting.end())).value();
      if (!is_variable(id)) {
        values.push_back(id);
      }
      if (is_made_in(id, set, pass)) {
        waiting.insert(program_[id].arguments.begin(), program_[id].arguments.end());
      }
    }
    std::ranges::reverse(values);
    return values;
  }

  void add_pass(int pass) {
    const std::vector<Sink> sinks = sinks_of(pass);
    if (sinks.empty()) {
      return;
    }
    // Every load into registers is issued before the first is waited for.
    Statements work;
    for (const LaneSet set : sets_) {
      const std::vector<int> values = values_in(set, pass, sinks);
      Statements chunk;
      start_loads(is_in_registers(set) ? kernel_.body : chunk, set, pass, values);
      (is_in_registers(set) ? work : chunk).push_back(work_on_slots(set, pass, values, sinks));
      if (!chunk.empty()) {
        work.push_back(around(Do::for_chunks, set, std::move(chunk)));
      }
    }
    std::ranges::move(work, std::back_inserter(kernel_.body));
  }

  void start_loads(Statements& scope, LaneSet set, int pass, const std::vector<int>& values) {
    Statements loads;
    for (const int id : values) {
      if (is_loaded_at_use(id, set) || is_loaded_first(id, set)) {
        continue;
      }
      if (is_made_in(id, set, pass) && is_load(id)) {
        const int staged = set == LaneSet::vectors ? staged_[id] : -1;
        home(set, id) = allocate(scope, Memory::fetched, set, id);
        loads.push_back({staged >= 0 ? Do::unstage : Do::fetch, set, home(set, id), staged, id});
      } else if (is_made_in(id, set, pass)) {
        const bool is_held = is_in_registers(set) && lifetimes_.last[id] > pass;
        home(set, id) = is_held ? allocate(scope, Memory::held, set, id) : -1;
      }
    }
    for (int id = 0; pass == 0 && id < program_.size(); ++id) {
      if (is_loaded_first(id, set)) {
        home(set, id) = allocate(scope, Memory::fetched, set, id);
        loads.push_back({Do::fetch, set, home(set, id), -1, id});
      }
    }
    if (!loads.empty()) {
      scope.push_back(for_each_slot(set, std::move(loads)));
    }
  }

  Statement work_on_slots(LaneSet set, int pass, const std::vector<int>& values,
                          const std::vector<Sink>& sinks) {
    Statements slot;
    Statements lane;
    Statements takers;
    // The first pass waits for memory, and in the second memory would be idle.
    if (variant_.on_cpu && pass == 1) {
      slot.push_back({Do::prefetch, set});
    }
    for (const int id : values) {
      if (is_loaded_at_use(id, set)) {
        home(set, id) = allocate(slot, Memory::fetched, set, id);
        slot.push_back({Do::fetch, set, home(set, id), -1, id});
      }
    }
    for (const int id : values) {
      int place = home(set, id);
      if (varies(id) && is_load(id)) {
        place = allocate(slot, Memory::lanes, set, id);
        slot.push_back({Do::convert, set, place, home(set, id), id});
      } else if (saved_[id] >= 0) {
        place = allocate(slot, Memory::lanes, set, id);
        if (is_made_in(id, set, pass)) {
          takers.push_back({Do::save, set, saved_[id], place, id});
        } else {
          slot.push_back({Do::restore, set, place, saved_[id], id});
        }
      }
      if (is_load(id) || !is_made_in(id, set, pass)) {
        lane.push_back({Do::read, set, -1, place, id});
        continue;
      }
      lane.push_back({Do::compute, set, -1, -1, id});
      if (place >= 0) {
        lane.push_back({Do::write, set, place, -1, id});
      }
    }
    for (const Sink& sink : sinks) {
      Statement& taker = takers.emplace_back(sink.taker);
      taker.set = set;
      taker.source = allocate(slot, Memory::lanes, set, sink.value);
      lane.push_back({Do::write, set, taker.source, -1, sink.value});
    }
    slot.push_back(around(Do::for_lanes, set, std::move(lane)));
    std::ranges::move(takers, std::back_inserter(slot));
    return for_each_slot(set, std::move(slot));
  }

  /// Each step is taken for the whole group, so that one barrier serves it.
  void exchange(const std::vector<int>& group) {
    if (variant_.on_cpu) {
      return;
    }
    Statements& body = kernel_.body;
    std::vector<int> places;
    for (const int id : group) {
      body.push_back({Do::reduce_wave, LaneSet::row, totals_[id], -1, id});
      places.push_back(totals_[id]);
    }
    const auto pass_on = [&](Do step, Memory kind, int lines) {
      for (std::size_t i = 0; i < group.size(); ++i) {
        const int shared = allocate(body, kind, LaneSet::row, group[i],
                                    i64{variant_.cells(lines)} * program_[group[i]].total_bytes());
        body.push_back({step, LaneSet::row, shared, std::exchange(places[i], shared), group[i]});
      }
    };
    if (variant_.waves() > 1) {
      pass_on(Do::publish, Memory::table, variant_.waves());
    }
    if (variant_.cluster > 1) {
      pass_on(Do::forward, Memory::inbox, variant_.cluster);
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      const bool is_shared = variant_.waves() > 1;
      body.push_back({is_shared ? Do::collect : Do::broadcast_wave, LaneSet::row, totals_[group[i]],
                      is_shared ? places[i] : -1, group[i]});
    }
  }

  const Program& program_;
  const RowVariant& variant_;
  Kernel kernel_;
  Lifetimes lifetimes_;
  std::vector<Round> rounds_;
  std::vector<LaneSet> sets_;
  // For each instruction, an allocation or -1. Its home, in each set, is what later reads use.
  std::vector<int> totals_;
  std::vector<int> staged_;
  std::vector<int> saved_;
  std::array<std::vector<int>, 3> homes_;
};

}  // namespace

Kernel build_kernel(const Program& program, const RowVariant& variant) {
  return KernelBuilder(program, variant).build();
}

}  // namespace weft::detail::fusion
