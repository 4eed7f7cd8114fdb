#include "fusion/nest/affine.hpp"

#include <algorithm>
#include <numeric>

namespace weft::detail::fusion {
namespace {

i64 product_in_reach(i64 a, i64 b) {
  i64 product = 0;
  if (__builtin_mul_overflow(a, b, &product) || std::abs(product) > (i64{1} << 52)) {
    throw Unfit();
  }
  return product;
}

/// Returns `high` and `low`, where x is `factor * high + low` and `high` takes all that it can.
std::pair<Affine, Affine> factor_out(const Affine& x, i64 factor) {
  Affine high = floor_quotient(x.constant, factor);
  Affine low = x.constant - (high.constant * factor);
  for (const auto [atom, coefficient] : x.terms) {
    const bool divides = coefficient % factor == 0;
    (divides ? high : low).terms.push_back({atom, divides ? coefficient / factor : coefficient});
  }
  return {high, low};
}

/// Returns the greatest divisor of `number` and of all the coefficients.
i64 common_factor(const Affine& x, i64 number) {
  for (const Term& term : x.terms) {
    number = std::gcd(number, term.coefficient);
  }
  return std::max<i64>(std::abs(number), 1);
}

}  // namespace

Affine sign_of(const Affine& test) {
  return factor_out(test, common_factor(test, 0)).first;
}

i64 Affine::coefficient_of(int atom) const {
  const auto found = std::ranges::find(terms, atom, &Term::atom);
  return found == terms.end() ? 0 : found->coefficient;
}

Affine operator+(const Affine& a, const Affine& b) {
  Affine sum = a.constant + b.constant;
  sum.terms.reserve(a.terms.size() + b.terms.size());
  auto next = b.terms.begin();
  for (Term term : a.terms) {
    for (; next != b.terms.end() && next->atom < term.atom; ++next) {
      sum.terms.push_back(*next);
    }
    term.coefficient +=
        next != b.terms.end() && next->atom == term.atom ? (next++)->coefficient : 0;
    if (term.coefficient != 0) {
      sum.terms.push_back(term);
    }
  }
  sum.terms.insert(sum.terms.end(), next, b.terms.end());
  return sum;
}

Affine operator*(Affine a, i64 factor) {
  a.constant = product_in_reach(a.constant, factor);
  a.terms.resize(factor == 0 ? 0 : a.terms.size());
  for (Term& term : a.terms) {
    term.coefficient = product_in_reach(term.coefficient, factor);
  }
  return a;
}

i64 value_of(const Affine& x, const std::vector<i64>& atoms) {
  i64 sum = x.constant;
  for (const auto [atom, coefficient] : x.terms) {
    sum += coefficient * atoms[atom];
  }
  return sum;
}

Range Algebra::range_of(const Affine& x) const {
  Range range{x.constant, x.constant};
  for (const auto [atom, coefficient] : x.terms) {
    const i64 first = product_in_reach(coefficient, atoms_[atom].range.lowest);
    const i64 last = product_in_reach(coefficient, atoms_[atom].range.highest);
    range = {range.lowest + std::min(first, last), range.highest + std::max(first, last)};
  }
  return range;
}

u64 Algebra::variables_of(const Affine& x) const {
  u64 variables = 0;
  for (const Term& term : x.terms) {
    variables |= atoms_[term.atom].variables;
  }
  return variables;
}

Affine Algebra::add(Atom atom) {
  if (atom.range.lowest == atom.range.highest) {
    return atom.range.lowest;
  }
  for (const Range range : {atom.range, range_of(atom.a), range_of(atom.b)}) {
    if (range.lowest < -reach || range.highest > reach) {
      throw Unfit();
    }
  }
  const auto [found, is_new] =
      known_.try_emplace({atom.kind, atom.number, atom.a, atom.b, atom.range.highest}, size());
  if (is_new) {
    atom.variables |= variables_of(atom.a) | variables_of(atom.b);
    atoms_.push_back(std::move(atom));
  }
  Affine result;
  result.terms = {{found->second, 1}};
  return result;
}

Affine Algebra::variable(int number, i64 count) {
  if (number >= 63) {
    throw Unfit();
  }
  return add({.kind = Atom::Kind::variable,
              .number = number,
              .range = {0, count - 1},
              .variables = u64{1} << number});
}

Affine Algebra::value(int scalar, Range range, const Affine& model, u64 variables) {
  return add({.kind = Atom::Kind::value,
              .number = scalar,
              .a = model,
              .range = range,
              .variables = variables});
}

/// Returns the quotient and the remainder.
std::pair<Affine, Affine> Algebra::divide(const Affine& x, i64 divisor) {
  auto [whole, rest] = factor_out(recombine(x), divisor);
  const i64 wraps = floor_quotient(range_of(rest).lowest, divisor);
  whole.constant += wraps;
  rest.constant -= wraps * divisor;
  const Range range = range_of(rest);
  if (range.highest < divisor) {
    return {whole, rest};
  }
  // A vector's lanes share their quotient: (8 * i + lane) / 64 is i / 8.
  for (const Term& term : rest.terms) {
    const i64 factor = std::gcd(divisor, term.coefficient);
    const auto [high, low] = factor_out(rest, factor);
    if (factor > 1 && range_of(low).lowest >= 0 && range_of(low).highest < factor) {
      const auto [above, below] = divide(high, divisor / factor);
      return {whole + above, (below * factor) + low};
    }
  }
  Atom above{.kind = Atom::Kind::quotient,
             .number = divisor,
             .a = rest,
             .range = {0, range.highest / divisor}};
  if (const Atom& inner = atoms_[rest.terms[0].atom];
      inner.kind == Atom::Kind::quotient && rest.terms.size() == 1 &&
      rest.terms[0].coefficient == 1 && rest.constant == 0) {
    above.number *= inner.number;
    above.a = inner.a;
  }
  const Affine times = add(above);
  return {whole + times, add({.kind = Atom::Kind::remainder,
                              .number = divisor,
                              .a = rest,
                              .b = times,
                              .range = {0, divisor - 1}})};
}

Affine Algebra::quotient(const Affine& x, i64 divisor) {
  return divide(x, divisor).first;
}

Affine Algebra::remainder(const Affine& x, i64 divisor) {
  return divide(x, divisor).second;
}

Affine Algebra::minimum(const Affine& a, const Affine& b) {
  const Range difference = range_of(a - b);
  if (difference.highest <= 0 || difference.lowest >= 0) {
    return difference.highest <= 0 ? a : b;
  }
  const Range first = range_of(a);
  const Range second = range_of(b);
  return add(
      {.kind = Atom::Kind::minimum,
       .a = a,
       .b = b,
       .range = {std::min(first.lowest, second.lowest), std::min(first.highest, second.highest)}});
}

Affine Algebra::maximum(const Affine& a, const Affine& b) {
  const Range difference = range_of(a - b);
  if (difference.highest <= 0 || difference.lowest >= 0) {
    return difference.highest <= 0 ? b : a;
  }
  const Range first = range_of(a);
  const Range second = range_of(b);
  return add(
      {.kind = Atom::Kind::maximum,
       .a = a,
       .b = b,
       .range = {std::max(first.lowest, second.lowest), std::max(first.highest, second.highest)}});
}

Affine Algebra::choice(const Affine& test, const Affine& if_negative, const Affine& otherwise) {
  const Range tested = range_of(test);
  if (tested.highest < 0 || tested.lowest >= 0 || if_negative == otherwise) {
    return tested.highest < 0 ? if_negative : otherwise;
  }
  // Only the difference is chosen, so that what both have in common stays in sight.
  const Affine difference = if_negative - otherwise;
  const i64 factor = common_factor(difference, difference.constant);
  const Affine steps = factor_out(difference, factor).first;
  const Range range = range_of(steps);
  return otherwise +
         (add({.kind = Atom::Kind::choice,
               .a = sign_of(test),
               .b = steps,
               .range = {std::min<i64>(range.lowest, 0), std::max<i64>(range.highest, 0)}}) *
          factor);
}

Affine Algebra::within(const Affine& x, i64 count) {
  const i64 factor = common_factor(x, count);
  const auto [high, low] = factor_out(x, factor);
  return (minimum(maximum(high, 0), (count / factor) - 1) * factor) + low;
}

Affine Algebra::recombine(Affine x) const {
  // Later atoms come first, since the outer axes must merge before the inner ones can.
  for (auto i = std::ssize(x.terms); i-- > 0;) {
    const auto [id, coefficient] = x.terms[i];
    const Atom& atom = atoms_[id];
    if (atom.kind == Atom::Kind::remainder &&
        x.coefficient_of(atom.b.terms[0].atom) == product_in_reach(coefficient, atom.number)) {
      x.terms.erase(x.terms.begin() + i);
      x = x + ((atom.a - (atom.b * atom.number)) * coefficient);
      i = std::ssize(x.terms);
    }
  }
  return x;
}

std::vector<i64> Algebra::evaluate(const std::vector<i64>& variables) const {
  std::vector<i64> values;
  values.reserve(atoms_.size());
  for (const Atom& atom : atoms_) {
    const i64 a = value_of(atom.a, values);
    const i64 b = value_of(atom.b, values);
    switch (atom.kind) {
      case Atom::Kind::variable:
        values.push_back(std::min(variables[atom.number], atom.range.highest));
        break;
      case Atom::Kind::quotient:
        values.push_back(a / atom.number);
        break;
      case Atom::Kind::remainder:
        values.push_back(a % atom.number);
        break;
      case Atom::Kind::choice:
        values.push_back(a < 0 ? b : 0);
        break;
      case Atom::Kind::value:
        values.push_back(std::abs(a) % (std::max<i64>(atom.range.highest, 0) + 1));
        break;
      default:
        values.push_back(atom.kind == Atom::Kind::minimum ? std::min(a, b) : std::max(a, b));
    }
  }
  return values;
}

}  // namespace weft::detail::fusion
