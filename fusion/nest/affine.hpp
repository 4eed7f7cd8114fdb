// The arithmetic of positions. Every view, join and gather becomes a sum of atoms with whole
// coefficients, so two reads of one element get the same expression however they were spelled.
#pragma once

#include <map>
#include <vector>

#include "weft/device/vendors/traits.hpp"

namespace weft::detail::fusion {

struct Term {
  int atom;
  i64 coefficient;

  auto operator<=>(const Term&) const = default;
};

struct Affine {
  Affine(i64 number = 0) : constant(number) {}

  bool is_constant() const { return terms.empty(); }
  i64 coefficient_of(int atom) const;
  auto operator<=>(const Affine&) const = default;

  /// These are in the order of their atoms, and none is zero.
  std::vector<Term> terms;
  i64 constant;
};

Affine operator+(const Affine& a, const Affine& b);
Affine operator*(Affine a, i64 factor);
inline Affine operator-(const Affine& a, const Affine& b) {
  return a + (b * -1);
}

/// Both ends are included.
struct Range {
  i64 lowest;
  i64 highest;
};

struct Atom {
  enum class Kind : u8 {
    variable,   ///< One that the kernel defines, such as the thread's item. `number` is its own.
    quotient,   ///< a / number, where a is never negative.
    remainder,  ///< a % number. Its quotient is b.
    minimum,
    maximum,
    choice,  ///< b if a is negative, and else 0.
    value,   ///< The scalar `number`, which was read or computed. It is taken to vary as a does.
  };

  Kind kind;
  i64 number = 0;
  Affine a = 0;
  Affine b = 0;
  Range range{};
  /// A bit for each variable that it depends on.
  u64 variables = 0;
};

/// Thrown where a kernel that is being considered cannot be made. Another schedule then serves.
struct Unfit {};

/// Makes atoms, and simplifies them wherever the ranges of their arguments allow.
class Algebra {
 public:
  /// A kernel computes positions in 32 bits, so one whose range is past this is `Unfit`.
  static constexpr i64 reach = (i64{1} << 31) - 1;

  const Atom& operator[](int atom) const { return atoms_[atom]; }
  int size() const { return static_cast<int>(atoms_.size()); }
  Range range_of(const Affine& x) const;
  u64 variables_of(const Affine& x) const;

  /// Runs from 0 up to `count`, and is known by bit `number`.
  Affine variable(int number, i64 count);
  Affine value(int scalar, Range range, const Affine& model, u64 variables);
  /// These two round down, as Python does. The divisor is positive.
  Affine quotient(const Affine& x, i64 divisor);
  Affine remainder(const Affine& x, i64 divisor);
  Affine minimum(const Affine& a, const Affine& b);
  Affine maximum(const Affine& a, const Affine& b);
  /// Returns x where it is from 0 up to `count`, and else some position that is. A vector's lanes
  /// move together, so that they stay neighbours.
  Affine within(const Affine& x, i64 count);
  Affine choice(const Affine& test, const Affine& if_negative, const Affine& otherwise);
  /// Turns `d * (x / d) + x % d` back into x, which is what merges two axes of a dense tensor.
  Affine recombine(Affine x) const;

  /// Returns each atom's value, given those of the variables.
  std::vector<i64> evaluate(const std::vector<i64>& variables) const;

 private:
  std::pair<Affine, Affine> divide(const Affine& x, i64 divisor);
  Affine add(Atom atom);

  std::vector<Atom> atoms_;
  std::map<std::tuple<Atom::Kind, i64, Affine, Affine, i64>, int> known_;
};

/// Returns the simplest sum that is negative exactly where `test` is. A vector's lanes often share
/// it.
Affine sign_of(const Affine& test);

i64 value_of(const Affine& x, const std::vector<i64>& atoms);

inline i64 floor_quotient(i64 x, i64 divisor) {
  return (x / divisor) - (x % divisor < 0 ? 1 : 0);
}

}  // namespace weft::detail::fusion
