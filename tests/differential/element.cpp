#include "tests/differential/element.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "tests/differential/typing.hpp"

namespace test::fuzz {
namespace {

constexpr Real infinity = std::numeric_limits<Real>::infinity();

bool is_nan(Number value) {
  return std::isnan(value.real()) || std::isnan(value.imag());
}

Real extreme(bool is_larger, Real a, Real b) {
  if (std::isnan(a) || std::isnan(b)) {
    return a + b;
  }
  const bool a_is_larger = a == b ? std::signbit(b) : a > b;
  return a_is_larger == is_larger ? a : b;
}

/// The operands are exact, and of the integer type or bool `dtype`.
Real integer_result(Op op, DType dtype, Real first, Real second) {
  __extension__ using Wide = __int128;
  const auto a = static_cast<Wide>(first);
  const auto b = static_cast<Wide>(second);
  const Wide floored = b == 0 ? 0 : (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
  const auto wrapped = [&](Wide result) {
    const auto bits = static_cast<Real>(static_cast<std::uint64_t>(result));
    return convert(bits, DType::u64, dtype).real();
  };
  switch (op) {
    case Op::negate:
      return wrapped(-a);
    case Op::abs:
      return wrapped(a < 0 ? -a : a);
    case Op::add:
      return wrapped(a + b);
    case Op::subtract:
      return wrapped(a - b);
    case Op::multiply: {
      const std::uint64_t product = static_cast<std::uint64_t>(a) * static_cast<std::uint64_t>(b);
      return wrapped(product);
    }

    case Op::maximum:
      return std::max(first, second);
    case Op::minimum:
    case Op::call:
      return std::min(first, second);
    case Op::floor_divide:
      return wrapped(floored);
    case Op::remainder:
      return b == 0 ? 0 : wrapped(a - (floored * b));
    case Op::bit_xor:
      return wrapped(a ^ b);
    default:
      return first;
  }
}

/// With `T` as the compute type this has the bits that weft must give, but for exp and tanh.
template <class T>
Real real_result(Op op, Real first, Real second) {
  const auto a = static_cast<T>(first);
  const auto b = static_cast<T>(second);
  switch (op) {
    case Op::negate:
      return -a;
    case Op::abs:
      return std::abs(a);
    case Op::floor:
      return std::floor(a);
    case Op::sqrt:
      return std::sqrt(a);
    case Op::exp:
      return std::exp(a);
    case Op::tanh:
      return std::tanh(a);
    case Op::add:
      return a + b;
    case Op::subtract:
      return a - b;
    case Op::multiply:
      return a * b;
    case Op::divide:
      return a / b;
    case Op::maximum:
    case Op::minimum:
      return extreme(op == Op::maximum, a, b);
    case Op::copysign:
      return std::copysign(a, b);
    case Op::call:
      return a < b ? a : b;
    default:
      return a;
  }
}

Real rounded_result(Op op, DType held, Real a, Real b) {
  return part_of(held) == DType::f64 ? real_result<double>(op, a, b) : real_result<float>(op, a, b);
}

/// How far the operands' errors can move the result. Infinite where it jumps.
Real propagated_error(Op op, const Element& a, const Element& b) {
  const Real size_a = std::abs(a.value);
  const Real size_b = std::abs(b.value);
  switch (op) {
    case Op::multiply:
      return (a.error * size_b) + (b.error * size_a) + (a.error * b.error);
    case Op::divide:
      return size_b > 2 * b.error ? (a.error + (size_a / size_b * b.error)) / (size_b - b.error)
                                  : infinity;
    case Op::exp:
      return std::exp(a.value.real()) * std::expm1(a.error);
    case Op::sqrt:
      return a.value.real() > 2 * a.error ? a.error / std::sqrt(size_a) : infinity;
    case Op::floor:
    case Op::copysign:
      return infinity;
    default:
      return a.error + b.error;
  }
}

Element apply_to_reals(Op op, DType held, const Element& a, const Element& b) {
  const bool is_transcendental = op == Op::exp || op == Op::tanh;
  if (op == Op::copysign && is_nan(b.value)) {
    return unknown();
  }
  if (a.is_exact() && b.is_exact() && !is_transcendental) {
    return {rounded_result(op, held, a.value.real(), b.value.real())};
  }
  Element result = inexact(real_result<Real>(op, a.value.real(), b.value.real()),
                           propagated_error(op, a, b), held, is_transcendental ? 4 : 1);
  result.is_portable = !is_transcendental && op != Op::copysign;
  return result;
}

Element apply_to_complex(Op op, DType held, const Element& a, const Element& b) {
  const Real error = propagated_error(op, a, b);
  if (op == Op::abs) {
    Element result = inexact(std::abs(a.value), error, held, 4);
    result.is_portable = false;
    return result;
  }
  // The operators do not recover from infinite parts, as the reference's own do.
  if (op == Op::divide && !std::isfinite(b.value.real()) && !std::isfinite(b.value.imag())) {
    return {Number(NAN, NAN), error == 0 ? 0 : infinity};
  }
  if (op == Op::multiply || op == Op::divide) {
    return inexact(op == Op::multiply ? a.value * b.value : a.value / b.value, error, held, 8);
  }
  const Op on_imaginary = op == Op::conj ? Op::negate : op;
  const Number value(
      rounded_result(op, held, a.value.real(), b.value.real()),
      op == Op::real ? 0 : rounded_result(on_imaginary, held, a.value.imag(), b.value.imag()));
  return error == 0 ? Element{value} : inexact(value, error, held, 2);
}

/// A scalar that is compared with a narrow float is rounded to it first, unless the tensor has the
/// scalar's own value. One that is compared with a wide integer meets it in f64.
Element compare(const Node& node, std::span<const Node* const> nodes,
                std::span<const Element> operands) {
  std::array<Number, 2> values;
  const bool has_scalar = nodes[0]->scalar || nodes[1]->scalar;
  for (int i = 0; i < 2; ++i) {
    const DType own = nodes[i]->dtype;
    const DType tensor = nodes[nodes[0]->scalar ? 1 : 0]->dtype;
    const bool is_exact =
        has_scalar && is_integer(tensor) && (bytes_of(tensor) >= 4 || is_integer(node.common));
    const DType exact = is_integer(node.common) ? own : DType::f64;
    values.at(i) =
        convert(operands[i].value, held_in(own), is_exact ? exact : held_in(node.common));
  }
  for (int i = 0; i < 2; ++i) {
    if (nodes[i]->scalar && held_in(node.common) != node.common && values[0] != values[1]) {
      values.at(i) = convert(operands[i].value, nodes[i]->dtype, node.common);
    }
  }
  const Real doubt = 2 * (operands[0].error + operands[1].error);
  if (doubt != 0 && !(std::abs(values[0] - values[1]) > doubt + (std::abs(values[0]) / 4))) {
    return {0, infinity};
  }
  return {static_cast<Real>(node.op == Op::equal ? values[0] == values[1]
                                                 : values[0].real() < values[1].real())};
}

Element with_bits_of(const Element& element, DType from, DType to) {
  const Element stored = converted(element, held_in(from), from, true);
  if (!stored.is_exact() || is_nan(stored.value)) {
    return unknown();
  }
  std::array<std::byte, 16> bytes{};
  write_exactly(from, stored.value, bytes.data());
  return {read_element(to, bytes.data())};
}

Element compute(const Node& node, std::span<const Node* const> nodes,
                std::span<const Element> operands) {
  if (node.op == Op::cast) {
    return converted(operands[0], held_in(node.common), node.dtype, node.common == node.dtype);
  }
  if (node.op == Op::bit_cast) {
    return with_bits_of(operands[0], node.common, node.dtype);
  }
  if (node.op == Op::less || node.op == Op::equal) {
    return compare(node, nodes, operands);
  }
  const DType held = held_in(node.common);
  const auto operand = [&](std::size_t i) {
    return i < operands.size() ? converted(operands[i], held_in(nodes[i]->dtype), held, false)
                               : Element{};
  };
  if (node.op == Op::where) {
    return operands[0].is_exact() ? operand(operands[0].value != Number() ? 1 : 2)
                                  : Element{0, infinity};
  }
  const Element a = operand(0);
  const Element b = operand(1);
  if (std::isinf(a.error + b.error)) {
    return {
        0, infinity,
        node.op != Op::exp && node.op != Op::tanh && node.op != Op::abs && node.op != Op::copysign};
  }
  if (kind_of(held) < Kind::floating) {
    return {integer_result(node.op, held, a.value.real(), b.value.real())};
  }
  return is_complex(held) ? apply_to_complex(node.op, held, a, b)
                          : apply_to_reals(node.op, held, a, b);
}

}  // namespace

bool Element::admits(Number found) const {
  return is_exact() ? identical(found, value)
                    : std::isinf(error) || std::abs(found - value) <= error;
}

Element inexact(Number value, Real error, DType dtype, Real roundings) {
  const weft::FloatInfo limits = weft::finfo(dtype);
  const Real size = std::abs(value) + error;
  // Near the top of the range, an intermediate or the result may have overflowed.
  return {value, size < limits.max / 4
                     ? error + (roundings * limits.epsilon * size) + limits.smallest_normal
                     : infinity};
}

Element unknown() {
  return {0, infinity, false};
}

Element converted(Element element, DType from, DType to, bool keeps_infinities) {
  if (element.is_exact()) {
    const bool is_kept = keeps_infinities && to == DType::e5m2 && std::isinf(element.value.real());
    element.value = is_kept ? element.value : convert(element.value, from, to);
  } else if (from != to) {
    element.error = kind_of(to) < Kind::floating || to == DType::e8m0
                        ? infinity
                        : inexact(element.value, element.error, to, 1).error;
  }
  return element;
}

Element apply(const Node& node, std::span<const Node* const> operand_nodes,
              std::span<const Element> operands) {
  Element result = compute(node, operand_nodes, operands);
  result.is_portable = result.is_portable && std::ranges::all_of(operands, &Element::is_portable);
  result.exists = std::ranges::all_of(operands, &Element::exists);
  return result;
}

}  // namespace test::fuzz
