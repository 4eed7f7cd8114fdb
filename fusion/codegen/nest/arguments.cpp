#include "fusion/codegen/nest/arguments.hpp"

#include <algorithm>
#include <bit>

#include "core/support/text.hpp"

namespace weft::detail::fusion {
namespace {

constexpr i64 largest_literal = 16;

}  // namespace

std::string NestArgumentList::number(i64 value) {
  if (std::abs(value) <= largest_literal) {
    return text_of("{}", value);
  }
  std::string& known = known_numbers_[value];
  return known = known.empty() ? passed(value) : known;
}

std::string NestArgumentList::factor(i64 value) {
  return std::has_single_bit(static_cast<u64>(value)) ? text_of("{}", value) : number(value);
}

std::string NestArgumentList::passed(i64 value) {
  numbers_.push_back(static_cast<i32>(value));
  return text_of("arguments.number[{}]", numbers_.size() - 1);
}

int NestArgumentList::take(Buffer buffer, bool is_written, const Stored* memory) {
  const auto found = std::ranges::find_if(taken_, [&](const Taken& one) {
    return one.buffer == buffer && one.is_written == is_written;
  });
  if (found != taken_.end()) {
    return static_cast<int>(found - taken_.begin());
  }
  taken_.push_back({buffer, is_written, memory});
  return static_cast<int>(taken_.size()) - 1;
}

std::string NestArgumentList::word(NestPlan::Word wanted) {
  const auto place = std::ranges::find(words_, wanted) - words_.begin();
  if (place == std::ssize(words_)) {
    words_.push_back(wanted);
  }
  return text_of("arguments.word[{}]", place);
}

std::string NestArgumentList::address(const Stored& memory, bool is_written, i64 offset,
                                      int access_bytes) {
  const int operand = take(memory.buffer, is_written, &memory);
  taken_[operand].access_bytes = std::max(taken_[operand].access_bytes, access_bytes);
  return word({operand, 0, offset * size_of(memory.dtype)});
}

std::string NestArgumentList::word_of_input(int input, int half) {
  return word({take({Buffer::Owner::input, input}, false, nullptr), half, 0});
}

void NestArgumentList::count_bytes(Buffer buffer, bool is_written, i64 bytes) {
  for (Taken& one : taken_) {
    one.bytes_moved += one.buffer == buffer && one.is_written == is_written ? bytes : 0;
  }
}

std::string NestArgumentList::finish(Stage& stage, NestPlan& plan) const {
  const std::size_t bytes = (words_.size() * sizeof(u64)) + ((numbers_.size() + 2) * sizeof(i32));
  if (taken_.size() > max_operands || bytes > max_argument_bytes) {
    throw Unfit();
  }
  std::vector<int> places(taken_.size());
  for (const bool is_written : {true, false}) {
    for (std::size_t i = 0; i < taken_.size(); ++i) {
      const Taken& one = taken_[i];
      if (one.is_written != is_written) {
        continue;
      }
      places[i] = static_cast<int>(stage.outputs.size() + stage.inputs.size());
      (is_written ? stage.outputs : stage.inputs)
          .push_back(
              {one.memory != nullptr ? StageOperand::Kind::address : StageOperand::Kind::scalar,
               one.buffer, BufferLayout(Dims{})});
      if (one.memory != nullptr) {
        const int size = size_of(one.memory->dtype);
        plan.memories.push_back({places[i],
                                 one.memory->dtype,
                                 {one.memory->span.lowest * size, one.memory->span.highest * size},
                                 one.bytes_moved,
                                 one.access_bytes});
      }
    }
  }
  plan.words = words_;
  for (NestPlan::Word& own : plan.words) {
    own.operand = places[own.operand];
  }
  plan.numbers = numbers_;
  return text_of("weft::detail::NestArguments<{}, {}>", words_.size(), numbers_.size());
}

}  // namespace weft::detail::fusion
