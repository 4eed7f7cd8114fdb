#include "fusion/codegen/rows/needs.hpp"

#include <algorithm>
#include <utility>

namespace weft::detail::fusion {
namespace {

/// Inputs wait in their stored type and only until their slot's turn, so two count as one value.
int count_held_values(const Program& program, const Lifetimes& lifetimes) {
  std::vector<int> changes(program.phases() + 2);
  std::vector<int> loads(changes.size());
  for (int id = 0; id < program.size(); ++id) {
    if (program[id].level == Level::element && lifetimes.last[id] >= 0) {
      ++changes[lifetimes.first[id]];
      --changes[lifetimes.last[id]];
      loads[lifetimes.first[id]] += program[id].is_load() ? 1 : 0;
    }
  }
  int held = 0;
  int most = 0;
  for (std::size_t pass = 0; pass < changes.size(); ++pass) {
    held += changes[pass];
    most = std::max({most, held, loads[pass] / 2});
  }
  return most;
}

bool is_transcendental_step(const Instruction& step) {
  return step.level == Level::element && step.op.cost() == Cost::transcendental;
}

}  // namespace

Lifetimes::Lifetimes(const Program& program)
    : first(program.size(), program.phases() + 1), last(program.size(), -1), last_unheld(last) {
  const auto read = [&](int id, int pass, int unheld_pass) {
    first[id] = std::min(first[id], pass);
    last[id] = std::max(last[id], pass);
    last_unheld[id] = std::max(last_unheld[id], unheld_pass);
  };
  const int phases = program.phases();
  for (const int id : program.result_ids()) {
    read(id, phases, phases);
  }
  for (int id = program.size() - 1; id >= 0; --id) {
    for (const int argument : program[id].arguments) {
      if (program[id].is_reduction()) {
        read(argument, program[id].phase - 1, program[id].phase - 1);
      } else {
        read(argument, first[id], last_unheld[id]);
      }
    }
  }
}

SavedValues::SavedValues(const Program& program, const Lifetimes& lifetimes)
    : offsets(program.size(), -1) {
  // This keeps the buffers of a row of 65,536 elements within a second-level cache of 1 MiB.
  constexpr int most_bytes = 16;
  // A value is costly if computing it again would repeat a costly step.
  std::vector<bool> is_costly(program.size());
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    is_costly[id] = step.level == Level::element &&
                    (step.op.cost() != Cost::cheap ||
                     std::ranges::any_of(step.arguments, [&](int argument) -> bool {
                       return is_costly[argument];
                     }));
    if (is_costly[id] && lifetimes.last[id] > lifetimes.first[id] &&
        bytes + size_of(step.type) <= most_bytes) {
      offsets[id] = std::exchange(bytes, bytes + size_of(step.type));
      is_costly[id] = false;
    }
  }
}

std::vector<Round> rounds_of(const Program& program) {
  std::vector<Round> rounds(program.phases() + 1);
  std::vector<int> bytes(rounds.size(), most_exchanged_bytes);
  for (int id = 0; id < program.size(); ++id) {
    const Instruction& step = program[id];
    Round& round = rounds[step.phase];
    if (step.level != Level::element) {
      round.values.push_back(id);
    }
    if (step.is_reduction()) {
      if (bytes[step.phase] + step.total_bytes() > most_exchanged_bytes) {
        round.exchanges.emplace_back();
        bytes[step.phase] = 0;
      }
      round.exchanges.back().push_back(id);
      bytes[step.phase] += step.total_bytes();
    }
  }
  return rounds;
}

RowNeeds needs_of(const Program& program) {
  RowNeeds needs;
  const Lifetimes lifetimes(program);
  needs.held_values = count_held_values(program, lifetimes);
  needs.saved_bytes = SavedValues(program, lifetimes).bytes;
  needs.is_transcendental = std::ranges::any_of(program.instructions, is_transcendental_step);
  const auto outputs = static_cast<int>(program.results.size());
  for (int i = 0; i < outputs; ++i) {
    needs.varying |= program.results[i].is_kept ? 0 : 1U << i;
  }
  for (int id = 0; id < program.size(); ++id) {
    if (program[id].input() >= 0 && program[id].level == Level::element &&
        lifetimes.last[id] >= 0) {
      const u32 bit = 1U << (outputs + program[id].input());
      needs.varying |= bit;
      needs.reread |= lifetimes.last_unheld[id] > lifetimes.first[id] ? bit : 0;
      needs.read_late |=
          lifetimes.first[id] != 0 && lifetimes.last[id] == lifetimes.first[id] ? bit : 0;
    }
  }
  for (const Round& round : rounds_of(program)) {
    for (const std::vector<int>& group : round.exchanges) {
      int bytes = 0;
      for (const int id : group) {
        bytes += program[id].total_bytes();
        needs.has_costly_totals = needs.has_costly_totals || program[id].has_costly_total();
      }
      needs.exchanged_bytes = std::max(needs.exchanged_bytes, bytes);
    }
  }
  return needs;
}

}  // namespace weft::detail::fusion
