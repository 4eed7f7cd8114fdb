#include "fusion/codegen/rows/kernel.hpp"

#include <array>

#include "core/support/text.hpp"

namespace weft::detail::fusion {
namespace {

template <class... Kinds>
constexpr unsigned any_of(Kinds... kinds) {
  return (0U | ... | (1U << static_cast<int>(kinds)));
}

void print_statements(const Kernel& kernel, const Statements& statements, int depth,
                      std::string& text) {
  for (const Statement& statement : statements) {
    text +=
        text_of("{:{}}{} {}", "", 2 * depth, rule_of(statement.kind).name, name_of(statement.set));
    if (statement.value >= 0) {
      text += text_of(statement.kind == Statement::Kind::store ? fmt::runtime(" output {}")
                                                               : fmt::runtime(" v{}"),
                      statement.value);
    }
    text += statement.target < 0 ? "" : " to " + name_of(kernel, statement.target);
    text += statement.source < 0 ? "\n" : " from " + name_of(kernel, statement.source) + '\n';
    print_statements(kernel, statement.body, depth + 1, text);
  }
}

}  // namespace

const StatementRule& rule_of(Statement::Kind kind) {
  using enum Allocation::Kind;
  constexpr unsigned values = any_of(lanes, held);
  static constexpr std::array<StatementRule, 29> rules = {{
      {"for chunks", 0, 0},
      {"for slots", 0, 0},
      {"for lanes", 0, 0},
      {"if present", 0, 0},
      {"allocate", ~0U, 0},
      {"compute", 0, 0},
      {"read", 0, values},
      {"write", values, 0},
      {"load", any_of(lanes), 0},
      {"fetch", any_of(fetched), 0},
      {"stage", any_of(staged), 0},
      {"unstage", any_of(fetched), any_of(staged)},
      {"prefetch", 0, 0},
      {"save", any_of(saved), any_of(lanes)},
      {"restore", any_of(lanes), any_of(saved)},
      {"convert", any_of(lanes), any_of(fetched)},
      {"accumulate", any_of(totals), any_of(lanes)},
      {"store", 0, any_of(lanes)},
      {"reduce wave", any_of(totals), 0},
      {"broadcast wave", any_of(totals), 0},
      {"publish", any_of(table), any_of(totals)},
      {"forward", any_of(inbox), any_of(table)},
      {"collect", any_of(totals), any_of(table, inbox)},
      {"finish", any_of(lanes), any_of(totals)},
      {"finish copies", 0, 0},
      {"block barrier", 0, 0},
      {"await inboxes", 0, 0},
      {"open mailboxes", 0, 0},
      {"await mailboxes", 0, 0},
  }};
  return rules.at(static_cast<int>(kind));
}

const char* name_of(LaneSet set) {
  return std::array{"row", "vectors", "singles"}.at(static_cast<int>(set));
}

std::string name_of(const Kernel& kernel, int allocation) {
  constexpr std::array names = {"fetched", "held",  "lanes", "totals",
                                "saved",   "table", "inbox", "staged"};
  return text_of("{}{}", names.at(static_cast<int>(kernel.allocations[allocation].kind)),
                 allocation);
}

std::string print(const Kernel& kernel) {
  std::string text;
  for (int id = 0; id < std::ssize(kernel.allocations); ++id) {
    const Allocation& allocation = kernel.allocations[id];
    text += text_of("{}: {} for v{}", name_of(kernel, id), kernel.program[allocation.value].type,
                    allocation.value);
    if (allocation.is_shared()) {
      text += text_of(", {} shared bytes at {}\n", allocation.bytes, allocation.offset);
    } else if (allocation.kind == Allocation::Kind::saved) {
      text += " in the thread's buffer\n";
    } else {
      text += text_of(" in the {}' registers\n", name_of(allocation.set));
    }
  }
  print_statements(kernel, kernel.body, 0, text);
  return text;
}

}  // namespace weft::detail::fusion
