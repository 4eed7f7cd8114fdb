// Collects what a nest takes as arguments while its source is written. Whatever depends on an
// extent is an argument and not a literal, so that other extents seldom need another kernel.
#pragma once

#include "fusion/nest/windows.hpp"
#include "kernels/nest/work.hpp"

namespace weft::detail::fusion {

class NestArgumentList {
 public:
  /// Returns source for a number. A small one is a literal, since it is the expression's own.
  std::string number(i64 value);
  /// The same for a factor, which is also a literal where it can become a shift.
  std::string factor(i64 value);
  /// Returns source for a number that is never a literal.
  std::string passed(i64 value);
  /// Returns source for the address of element `offset` of a buffer.
  std::string address(const Stored& memory, bool is_written, i64 offset, int access_bytes);
  /// Returns source for one of the two words of an input that is a scalar or a generator.
  std::string word_of_input(int input, int half);
  /// Counts bytes that go to or from a buffer whose address has been taken.
  void count_bytes(Buffer buffer, bool is_written, i64 bytes);

  /// Gives a stage its operands and the plan its arguments, and returns their type as source. It
  /// throws `Unfit` if they are too many.
  std::string finish(Stage& stage, NestPlan& plan) const;

 private:
  struct Taken {
    Buffer buffer;
    bool is_written;
    /// Is null for a scalar or a generator.
    const Stored* memory;
    i64 bytes_moved = 0;
    int access_bytes = 0;
  };

  int take(Buffer buffer, bool is_written, const Stored* memory);
  std::string word(NestPlan::Word wanted);

  std::vector<Taken> taken_;
  /// Their operands are places in `taken_`.
  std::vector<NestPlan::Word> words_;
  std::vector<i32> numbers_;
  std::map<i64, std::string> known_numbers_;
};

}  // namespace weft::detail::fusion
