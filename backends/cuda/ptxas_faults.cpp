#include "backends/cuda/ptxas_faults.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "core/support/text.hpp"

namespace weft::detail::cuda {
namespace {

struct Instruction {
  bool is_one_of(std::initializer_list<std::string_view> starts) const {
    return std::ranges::any_of(starts, [&](auto start) { return opcode.starts_with(start); });
  }
  bool is_extreme() const {
    return is_one_of({"min.s", "max.s", "min.u", "max.u"}) && !opcode.ends_with("64");
  }
  bool chooses_zero_or_one() const {
    return is_one_of({"selp."}) && !opcode.ends_with("64") &&
           ((sources[0] == "0" && sources[1] == "1") || (sources[0] == "1" && sources[1] == "0"));
  }
  bool widens_half() const { return opcode == "cvt.f32.f16"; }
  bool copies() const { return is_one_of({"mov.", "cvt.s", "cvt.u", "selp."}); }

  std::string_view opcode;
  std::string_view result;
  std::vector<std::string_view> sources;
  /// The position in the text just after the instruction's semicolon.
  std::size_t end = 0;
};

std::vector<std::string_view> words_of(std::string_view text) {
  constexpr std::string_view gaps = " \t\r\n,{}";
  std::vector<std::string_view> words;
  for (std::size_t start = text.find_first_not_of(gaps); start < text.size();) {
    const std::size_t stop = text.find_first_of(gaps, start);
    words.push_back(text.substr(start, stop - start));
    start = text.find_first_not_of(gaps, stop);
  }
  return words;
}

/// Returns the instructions that can be involved in either fault.
std::vector<Instruction> instructions_in(std::string_view ptx) {
  std::vector<Instruction> found;
  for (std::size_t start = 0, stop = 0; (stop = ptx.find(';', start)) < ptx.size();
       start = stop + 1) {
    // Labels, comments and a predicate may come before the opcode.
    const std::vector<std::string_view> words = words_of(ptx.substr(start, stop - start));
    for (auto word = words.begin(); words.end() - word >= 3; ++word) {
      Instruction read{*word, word[1], {}, stop + 1};
      if (read.is_extreme() || read.copies() || read.widens_half() ||
          read.is_one_of({"neg.s", "sub.s", "mul.lo", "mul.wide"})) {
        read.sources.assign(word + 2, words.end());
        found.push_back(std::move(read));
        break;
      }
    }
  }
  return found;
}

/// Returns `starts` and the registers that they are copied to, directly or not. Registers of one
/// name in different functions count as one, which errs on the safe side.
std::set<std::string_view> with_copies(std::vector<std::string_view> starts,
                                       const std::vector<Instruction>& instructions) {
  std::map<std::string_view, std::vector<std::string_view>> copies;
  for (const Instruction& instruction : instructions) {
    for (std::size_t i = 0; instruction.copies() && i < instruction.sources.size(); ++i) {
      copies[instruction.sources[i]].push_back(instruction.result);
    }
  }
  std::set<std::string_view> reached;
  while (!starts.empty()) {
    const std::string_view next = starts.back();
    starts.pop_back();
    if (reached.insert(next).second) {
      starts.insert(starts.end(), copies[next].begin(), copies[next].end());
    }
  }
  return reached;
}

/// Returns whether an instruction for which `reads` holds takes one of `registers`, or its copy.
bool reaches(std::vector<std::string_view> registers, bool (Instruction::*reads)() const,
             const std::vector<Instruction>& instructions) {
  if (registers.empty()) {
    return false;
  }
  const std::set<std::string_view> copies = with_copies(std::move(registers), instructions);
  return std::ranges::any_of(instructions, [&](const Instruction& instruction) {
    return (instruction.*reads)() &&
           std::ranges::any_of(instruction.sources, [&](auto own) { return copies.contains(own); });
  });
}

bool has_negated_extreme(const std::vector<Instruction>& instructions) {
  std::set<std::string_view> zeros = {"0"};
  for (const Instruction& instruction : instructions) {
    if (instruction.is_one_of({"mov."}) && instruction.sources[0] == "0") {
      zeros.insert(instruction.result);
    }
  }
  std::vector<std::string_view> negations;
  for (const Instruction& instruction : instructions) {
    if (instruction.is_one_of({"neg."}) ||
        (instruction.is_one_of({"sub."}) && zeros.contains(instruction.sources[0])) ||
        (instruction.is_one_of({"mul."}) && instruction.sources.back() == "-1")) {
      negations.push_back(instruction.result);
    }
  }
  return reaches(std::move(negations), &Instruction::is_extreme, instructions);
}

bool has_flag_as_half(const std::vector<Instruction>& instructions) {
  std::vector<std::string_view> flags;
  for (const Instruction& instruction : instructions) {
    if (instruction.chooses_zero_or_one()) {
      flags.push_back(instruction.result);
    }
  }
  return reaches(std::move(flags), &Instruction::widens_half, instructions);
}

/// Returns a permutation that leaves every byte in place, which ptxas does not see through.
std::string barrier_after(const Instruction& instruction) {
  return instruction.opcode.ends_with("16")
             ? text_of(
                   " {{ .reg .b32 weft_apart; cvt.u32.u16 weft_apart, {0}; prmt.b32 weft_apart, "
                   "weft_apart, 0, 0x3210; cvt.u16.u32 {0}, weft_apart; }}",
                   instruction.result)
             : text_of(" prmt.b32 {0}, {0}, 0, 0x3210;", instruction.result);
}

}  // namespace

std::optional<std::string> avoid_ptxas_faults(std::string_view ptx, int architecture) {
  const std::vector<Instruction> instructions = instructions_in(ptx);
  const bool guards_extremes = architecture >= 90 && has_negated_extreme(instructions);
  const bool guards_flags = has_flag_as_half(instructions);
  if (!guards_extremes && !guards_flags) {
    return std::nullopt;
  }
  std::string changed;
  std::size_t copied = 0;
  for (const Instruction& instruction : instructions) {
    if ((guards_extremes && instruction.is_extreme()) ||
        (guards_flags && instruction.chooses_zero_or_one())) {
      changed += ptx.substr(copied, instruction.end - copied);
      changed += barrier_after(instruction);
      copied = instruction.end;
    }
  }
  return changed.append(ptx.substr(copied));
}

}  // namespace weft::detail::cuda
