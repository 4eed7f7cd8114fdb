#include "tests/differential/reduced.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/differential/typing.hpp"

namespace test::fuzz {
namespace {

/// The most roundings in a row that a sum of so many values may make.
Real roundings_in_sum(std::size_t count) {
  return static_cast<Real>(std::min<std::size_t>(count, 200) + 4);
}

/// A sum of sixteenths that never needs more bits than its type has is the same in any order.
class FloatSum {
 public:
  void add(const Element& element) {
    ++count_;
    total_ += element.value;
    error_ += element.error;
    for (const Real part : {element.value.real(), element.value.imag()}) {
      size_ += std::isfinite(part) ? std::abs(part) : 0;
      are_sixteenths_ =
          are_sixteenths_ && (!std::isfinite(part) || 16 * part == std::trunc(16 * part));
    }
  }

  Element result(DType held) const {
    if (error_ == 0 && are_sixteenths_ && 16 * size_ * weft::finfo(held).epsilon < 1) {
      return {total_};
    }
    const Real bound = inexact(size_, error_, held, roundings_in_sum(count_)).error;
    return {total_, inexact(total_, bound, held, 1).error, false};
  }

 private:
  std::size_t count_ = 0;
  Number total_ = 0;
  Real error_ = 0;
  Real size_ = 0;
  bool are_sixteenths_ = true;
};

Element float_sum(DType held, std::span<const Element> group) {
  FloatSum sum;
  for (const Element& element : group) {
    sum.add(element);
  }
  return sum.result(held);
}

Element variance(DType held, std::span<const Element> group) {
  const auto count = static_cast<Real>(group.size());
  // The first value is taken off, so that large integers keep their differences.
  const Real origin = group.empty() ? 0 : group[0].value.real();
  Real mean = 0;
  for (const Element& element : group) {
    mean += (element.value.real() - origin) / count;
  }
  Real squares = 0;
  Real error_squares = 0;
  Real largest = 0;
  for (const Element& element : group) {
    squares += std::pow(element.value.real() - origin - mean, 2);
    error_squares += element.error * element.error;
    largest = std::max(largest, std::abs(element.value));
  }
  // The error is relative to the variance itself, however far from 0 the values lie.
  const Real floor = std::pow(largest * weft::finfo(held).epsilon, 2);
  const Real error = (2 * std::sqrt(squares * error_squares)) + error_squares + floor;
  const Real bound = inexact(squares, error, held, 2 * roundings_in_sum(group.size())).error;
  const bool may_overflow = std::isinf(inexact(largest * count, 0, held, 0).error);
  return count < 2 || may_overflow ? unknown()
                                   : Element{squares / (count - 1), bound / (count - 1), false};
}

/// Each step rounds a difference from the mean so far, so the error is relative to the values.
Element running_mean(DType held, std::span<const Element> group) {
  const auto count = static_cast<Real>(group.size());
  Real largest = 0;
  for (const Element& element : group) {
    largest = std::max(largest, std::abs(element.value));
  }
  const Element sum = float_sum(held, group);
  const Real bound = inexact(2 * largest, sum.error / count, held, 8).error;
  return group.empty() || !std::isfinite(sum.value.real())
             ? unknown()
             : Element{sum.value / count, bound, false};
}

/// The first NaN, or else the first of the largest.
std::size_t position_of_largest(std::span<const Element> group) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < group.size() && !std::isnan(group[best].value.real()); ++i) {
    best = group[i].value.real() <= group[best].value.real() ? best : i;
  }
  return best;
}

Element fold(Op op, DType dtype, Element total, std::span<const Element> group, DType from) {
  const Node total_node{op, dtype, {}};
  const Node step{.op = op, .dtype = dtype, .shape = {}, .common = dtype};
  for (const Element& element : group) {
    total = apply(step, std::array{&total_node, &total_node},
                  std::array{total, converted(element, held_in(from), held_in(dtype), false)});
  }
  return total;
}

Element total_of(const Node& node, DType from, std::span<const Element> group) {
  const DType held = held_in(node.dtype);
  const bool is_exact = std::ranges::all_of(group, &Element::is_exact);
  switch (node.op) {
    case Op::sum:
      return kind_of(held) < Kind::floating ? fold(Op::add, held, {0}, group, from)
                                            : float_sum(held, group);
    case Op::max:
      return fold(Op::maximum, held, group[0], group, from);
    case Op::argmax:
      return is_exact ? Element{static_cast<Real>(position_of_largest(group))} : unknown();
    case Op::any:
      return is_exact ? Element{static_cast<Real>(std::ranges::any_of(
                            group, [](const Element& one) { return one.value != Number(); }))}
                      : unknown();
    case Op::mean: {
      const Element sum = float_sum(held, group);
      const auto count = static_cast<Real>(group.size());
      return {sum.value / count, inexact(sum.value / count, sum.error / count, held, 2).error,
              false};
    }
    case Op::running_mean:
      return running_mean(held, group);
    default:
      return variance(held, group);
  }
}

}  // namespace

std::vector<Element> running_sums(DType dtype, DType from, std::span<const Element> line) {
  const DType held = held_in(dtype);
  std::vector<Element> sums = {{0}};
  FloatSum sum;
  for (const Element& element : line) {
    sum.add(element);
    sums.push_back(kind_of(held) < Kind::floating
                       ? fold(Op::add, held, sums.back(), {&element, 1}, from)
                       : sum.result(held));
  }
  return sums;
}

Element reduced(const Node& node, DType from, std::span<const Element> group) {
  Element result = total_of(node, from, group);
  result.exists = std::ranges::all_of(group, &Element::exists);
  return result;
}

}  // namespace test::fuzz
