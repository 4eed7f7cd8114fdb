#include <algorithm>
#include <stdexcept>

#include "core/support/text.hpp"
#include "fusion/codegen/rows/kernel.hpp"
#include "fusion/codegen/rows/needs.hpp"

namespace weft::detail::fusion {
namespace {

class KernelVerifier {
  using Do = Statement::Kind;
  using Memory = Allocation::Kind;

 public:
  explicit KernelVerifier(const Kernel& kernel)
      : kernel_(kernel),
        room_(kernel.variant.exchange_room(needs_of(kernel.program).exchanged_bytes)),
        is_defined_(kernel.program.size()),
        states_(kernel.allocations.size(), State::unknown) {}

  void check_scope(const Statements& statements, int depth) {
    std::vector<int> values;
    std::vector<int> allocations;
    for (const Statement& statement : statements) {
      current_ = &statement;
      require(depth == 0 || statement.kind < Do::reduce_wave, "every thread meets an exchange");
      check_allocations(statement);
      if (statement.kind == Do::allocate) {
        allocations.push_back(statement.target);
      } else if (statement.kind == Do::compute || statement.kind == Do::read) {
        require(!is_defined_[statement.value], "a value is defined once in a scope");
        values.push_back(statement.value);
      }
      check_values(statement);
      if (kernel_.is_synchronised) {
        check_shared_memory(statement);
      }
      check_scope(statement.body, depth + 1);
    }
    for (const int id : values) {
      is_defined_[id] = false;
    }
    for (const int id : allocations) {
      states_[id] = State::unknown;
    }
  }

 private:
  /// `written` is not yet `visible` to other threads, and `read` may still be in use by them.
  enum class State : u8 { unknown, allocated, written, visible, read };

  void require(bool holds, std::string_view rule) const {
    if (!holds) {
      throw std::logic_error(text_of("weft has a fault: a {} breaks the rule that {}\n{}",
                                     rule_of(current_->kind).name, rule, print(kernel_)));
    }
  }

  void check_kind(int id, unsigned kinds) const {
    require(
        id < 0 ? kinds == 0 : (kinds >> static_cast<int>(kernel_.allocations[id].kind) & 1) != 0,
        "allocations are of the kinds that it takes");
  }

  void check_allocations(const Statement& statement) {
    check_kind(statement.target, rule_of(statement.kind).targets);
    check_kind(statement.source, rule_of(statement.kind).sources);
    require(statement.source < 0 || states_[statement.source] >= State::written,
            "memory is written before it is read");
    if (statement.target >= 0) {
      State& state = states_[statement.target];
      require((state == State::unknown) == (statement.kind == Do::allocate),
              "memory is allocated once, before it is written");
      state = statement.kind == Do::allocate ? State::allocated : State::written;
    }
  }

  void check_values(const Statement& statement) {
    const Program& program = kernel_.program;
    if (statement.kind == Do::compute) {
      require(std::ranges::all_of(program[statement.value].arguments,
                                  [&](int id) -> bool { return is_defined_[id]; }),
              "arguments are in scope");
    } else if (statement.kind == Do::read || statement.kind == Do::write) {
      const Allocation& lanes = kernel_.allocations[std::max(statement.target, statement.source)];
      require(program[lanes.value].type == program[statement.value].type, "types agree");
      require(statement.kind == Do::read || is_defined_[statement.value], "its value is in scope");
    }
    if (statement.kind == Do::compute || statement.kind == Do::read) {
      is_defined_[statement.value] = true;
    }
  }

  void check_shared_memory(const Statement& statement) {
    if (statement.source >= 0 && kernel_.allocations[statement.source].is_shared()) {
      State& state = states_[statement.source];
      require(state != State::written, "a barrier stands between a shared write and its read");
      state = kernel_.allocations[statement.source].kind == Memory::staged ? state : State::read;
    }
    if (statement.kind == Do::allocate && kernel_.allocations[statement.target].is_shared()) {
      check_place(kernel_.allocations[statement.target]);
      in_use_.push_back(statement.target);
    } else if (statement.kind == Do::finish_copies) {
      show(Memory::staged);
    } else if (statement.kind == Do::block_barrier) {
      show(Memory::table);
    } else if (statement.kind == Do::await_inboxes) {
      show(Memory::inbox);
    }
  }

  void check_place(const Allocation& fresh) const {
    require(fresh.offset >= 0 && fresh.offset % widest_access == 0, "shared memory is aligned");
    require(fresh.kind == Memory::staged || fresh.offset + fresh.bytes <= room_,
            "exchanges take no more shared memory than the plan gives them");
    for (const int id : in_use_) {
      const Allocation& other = kernel_.allocations[id];
      require(
          other.offset + other.bytes <= fresh.offset || fresh.offset + fresh.bytes <= other.offset,
          "shared memory has one use at a time");
    }
  }

  /// A barrier also frees what was read before it.
  void show(Memory kind) {
    std::erase_if(in_use_, [&](int id) {
      return kernel_.allocations[id].kind == kind && states_[id] == State::read;
    });
    for (const int id : in_use_) {
      if (kernel_.allocations[id].kind == kind && states_[id] == State::written) {
        states_[id] = State::visible;
      }
    }
  }

  const Kernel& kernel_;
  i64 room_;
  const Statement* current_ = nullptr;
  std::vector<bool> is_defined_;
  std::vector<State> states_;
  std::vector<int> in_use_;
};

}  // namespace

void verify(const Kernel& kernel) {
  KernelVerifier(kernel).check_scope(kernel.body, 0);
}

}  // namespace weft::detail::fusion
