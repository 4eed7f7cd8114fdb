#include "tests/differential/typing.hpp"

#include <algorithm>

namespace test::fuzz {
namespace {

using enum weft::DType;

bool is_unsigned(DType dtype) {
  return dtype == u4 || dtype == u8 || dtype == u16 || dtype == u32 || dtype == u64;
}

DType complex_with(DType part) {
  return part == f16 ? c32 : (part == f64 ? c128 : c64);
}

std::optional<DType> promote_pair(DType a, DType b) {
  if (a == b) {
    return a;
  }
  if (kind_of(a) < kind_of(b)) {
    std::swap(a, b);
  }
  if (kind_of(b) >= Kind::floating) {
    const DType part = part_of(a) == part_of(b)
                           ? part_of(a)
                           : (part_of(a) == f64 || part_of(b) == f64 ? f64 : f32);
    return is_complex(a) ? complex_with(part) : part;
  }
  if (kind_of(a) != kind_of(b)) {
    return a;
  }
  if (is_unsigned(a) == is_unsigned(b)) {
    return width_of(a) < width_of(b) ? b : a;
  }
  const auto signed_width = [](DType dtype) {
    return width_of(dtype) * (is_unsigned(dtype) ? 2 : 1);
  };
  for (const DType candidate : {i8, i16, i32, i64}) {
    if (width_of(candidate) >= std::max(signed_width(a), signed_width(b))) {
      return candidate;
    }
  }
  return std::nullopt;
}

/// The kinds of promoted type that an operation takes, from the lowest to the highest.
std::pair<Kind, Kind> kinds_taken_by(Op op) {
  switch (op) {
    case Op::negate:
    case Op::subtract:
      return {Kind::integer, Kind::complex};
    case Op::floor_divide:
    case Op::remainder:
      return {Kind::integer, Kind::integer};
    case Op::bit_xor:
      return {Kind::boolean, Kind::integer};
    case Op::floor:
    case Op::sqrt:
    case Op::exp:
    case Op::tanh:
    case Op::maximum:
    case Op::minimum:
    case Op::copysign:
    case Op::less:
    case Op::call:
    case Op::max:
    case Op::argmax:
    case Op::top_values:
    case Op::top_positions:
    case Op::var:
      return {Kind::boolean, Kind::floating};
    default:
      return {Kind::boolean, Kind::complex};
  }
}

DType result_of(Op op, DType common) {
  switch (op) {
    case Op::abs:
    case Op::real:
      return part_of(common);
    case Op::less:
    case Op::equal:
    case Op::any:
      return boolean;
    case Op::argmax:
    case Op::index_along:
    case Op::arange:
    case Op::flat_index:
    case Op::top_positions:
    case Op::group_order:
    case Op::group_offsets:
      return i64;
    case Op::uniform:
      return part_of(common) == f64 ? f64 : f32;
    case Op::sum:
    case Op::cumsum:
    case Op::segment_sum:
      return kind_of(common) >= Kind::floating ? common : (is_unsigned(common) ? u64 : i64);
    default:
      return common;
  }
}

}  // namespace

Kind kind_of(DType dtype) {
  if (dtype == boolean || is_integer(dtype)) {
    return dtype == boolean ? Kind::boolean : Kind::integer;
  }
  return is_complex(dtype) ? Kind::complex : Kind::floating;
}

DType part_of(DType dtype) {
  return dtype == c32 ? f16 : (dtype == c64 ? f32 : (dtype == c128 ? f64 : dtype));
}

DType held_in(DType dtype) {
  if (kind_of(dtype) < Kind::floating || part_of(dtype) == f64) {
    return dtype;
  }
  return is_complex(dtype) ? c64 : f32;
}

DType computed_in(DType dtype) {
  return dtype == i4 ? i8 : (dtype == u4 ? u8 : held_in(dtype));
}

bool converts(DType from, DType to) {
  return !is_complex(from) || is_complex(to);
}

DType usual_float_of(const Case& made) {
  std::vector<DType> floats;
  for (const Input& input : made.inputs) {
    const Node& node = made.node_of(input);
    if (!node.scalar && kind_of(node.dtype) >= Kind::floating) {
      floats.push_back(node.dtype);
    }
  }
  if (floats.empty()) {
    std::ranges::transform(made.outputs, std::back_inserter(floats), &Output::dtype);
  }
  return std::ranges::count(floats, f64, part_of) != 0 ? f64 : f32;
}

std::optional<DType> promoted(std::span<const Node* const> operands, DType usual_float) {
  const bool has_float = std::ranges::any_of(operands, [](const Node* node) {
    return !node->scalar && kind_of(node->dtype) >= Kind::floating;
  });
  std::optional<DType> type;
  Kind highest = Kind::boolean;
  for (const Node* node : operands) {
    highest = std::max(highest, kind_of(node->dtype));
    if (!node->scalar && (!has_float || kind_of(node->dtype) >= Kind::floating)) {
      type = promote_pair(type.value_or(node->dtype), node->dtype);
      if (!type) {
        return std::nullopt;
      }
    }
  }
  if (type && highest > kind_of(*type)) {
    return highest == Kind::integer ? i64 : usual_float;
  }
  return type;
}

bool assign_types(Node& node, const std::vector<Node>& earlier, DType usual_float) {
  const DType first = earlier[node.operands[0]].dtype;
  if (node.op == Op::cast || node.op == Op::bit_cast) {
    node.common = first;
    return node.op == Op::cast ? converts(first, node.dtype)
                               : width_of(first) == width_of(node.dtype);
  }
  // The condition of a where, the indices of a gather, offsets and the shift of a roll have no say.
  const bool has_one_value =
      node.op == Op::gather || node.op == Op::roll || is_along_lines(node.op);
  std::vector<const Node*> operands;
  for (std::size_t i = node.op == Op::where ? 1 : 0; i < (has_one_value ? 1 : node.operands.size());
       ++i) {
    operands.push_back(&earlier[node.operands[i]]);
  }
  const std::optional<DType> type = promoted(operands, usual_float);
  const auto [lowest, highest] = kinds_taken_by(node.op);
  if (!type || kind_of(*type) < lowest || kind_of(*type) > highest) {
    return false;
  }
  constexpr std::array floating = {Op::sqrt,   Op::exp,          Op::tanh,
                                   Op::divide, Op::copysign,     Op::mean,
                                   Op::var,    Op::running_mean, Op::segment_mean};
  const bool needs_float =
      std::ranges::count(floating, node.op) != 0 && kind_of(*type) < Kind::floating;
  node.common = needs_float ? usual_float : *type;
  node.dtype = result_of(node.op, node.common);
  return true;
}

}  // namespace test::fuzz
