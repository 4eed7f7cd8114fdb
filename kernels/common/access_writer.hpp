// Writes the statements that move an operand's elements between memory and registers.
//
// OperandAccess does the same with templates, but each function that a compiler instantiates adds
// about a hundredth to a small kernel's compile. So here the host makes the decisions, and the text
// calls only the smallest pieces of the device headers. It must stand in the namespace
// weft::detail.
#pragma once

#include <string>
#include <string_view>

#include "kernels/common/generated_text.hpp"
#include "kernels/common/line_writer.hpp"

namespace weft::detail {

/// The expressions that locate one operand's elements of a slot.
struct PlaceText {
  /// The operand's OperandArgument, which holds a scalar's value.
  std::string argument;
  std::string address;
  /// The bytes from one element to the next, as an i64, or in shared memory as an i32.
  std::string stride;
};

enum class AddressSpace : u8 { global, shared };

/// Reaches `count` elements of an operand that is not packed. Loaded elements wait in an array of
/// words, since a conversion would hold back the next operand's loads.
class AccessWriter {
 public:
  /// With `keeps_apart`, each narrow element of a strided operand has a word to itself. That takes
  /// more registers, but no load waits for an earlier one.
  AccessWriter(const OperandVariant& operand, int count, bool keeps_apart = false,
               AddressSpace space = AddressSpace::global);

  /// Returns the length of the array that `load` fills. It is 0 for the position operand.
  int words() const;
  void load(LineWriter& writer, std::string_view words, const PlaceText& place) const;
  /// Returns an expression for the loaded element number `lane`, converted to `type`.
  std::string value(std::string_view type, std::string_view words, std::string_view lane,
                    const PlaceText& place) const;
  /// Converts the array `values`, and stores it.
  void store(LineWriter& writer, std::string_view values, const PlaceText& place) const;

 private:
  /// Writes the accesses of `verb`, which is "load" or "store".
  void transfer(LineWriter& writer, std::string_view verb, std::string_view words,
                const PlaceText& place) const;
  std::string position(std::string_view lane, const PlaceText& place) const;

  OperandPlan plan_;
  AddressSpace space_;
  std::string_view stored_;
  int size_;
  int count_;
  /// The elements lie in memory as `runs_` stretches of `run_bytes_`, and move `step_` bytes at
  /// once.
  int runs_;
  int run_bytes_;
  int step_;
  bool is_apart_;
};

}  // namespace weft::detail
