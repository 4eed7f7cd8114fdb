#include "tests/differential/evaluate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "tests/differential/graph_builder.hpp"
#include "tests/differential/lines.hpp"
#include "tests/differential/reduced.hpp"
#include "tests/differential/typing.hpp"

namespace test::fuzz {
namespace {

using std::int64_t;

/// Word `index % 4` of Philox4x32-10.
std::uint32_t philox_word(std::uint64_t counter, std::uint64_t index) {
  std::array<std::uint64_t, 4> words = {counter & 0xffffffff, counter >> 32,
                                        (index / 4) & 0xffffffff, (index / 4) >> 32};
  for (std::uint64_t round = 0; round < 10; ++round) {
    const std::uint64_t left = words[0] * 0xd2511f53;
    const std::uint64_t right = words[2] * 0xcd9e8d57;
    words = {(right >> 32) ^ words[1] ^ (generator.seed + (round * 0x9e3779b9)), right,
             (left >> 32) ^ words[3] ^ ((generator.seed >> 32) + (round * 0xbb67ae85)), left};
    for (std::uint64_t& word : words) {
      word &= 0xffffffff;
    }
  }
  return static_cast<std::uint32_t>(words.at(index % 4));
}

Real uniform_at(const Node& node, std::uint64_t index) {
  const std::uint64_t counter = generator.offset + node.numbers[0];
  const std::uint64_t high = philox_word(counter, index);
  const std::uint64_t low = philox_word(counter, index + (1ULL << 63));
  return node.dtype == DType::f64 ? std::ldexp(static_cast<Real>(((high << 32) | low) >> 11), -53)
                                  : std::ldexp(static_cast<Real>(high >> 8), -24);
}

/// Returns the position within `extent` that a pad repeats at `position`, by walking to it.
int64_t repeated_at(weft::PadMode mode, int64_t position, int64_t extent) {
  while (position < 0 || position >= extent) {
    const int64_t end = position < 0 ? 0 : extent - 1;
    if (mode == weft::PadMode::edge || extent == 1) {
      position = end;
    } else if (mode == weft::PadMode::reflect) {
      position = end - (position - end);
    } else {
      position += position < 0 ? extent : -extent;
    }
  }
  return position;
}

class Evaluator {
 public:
  Evaluator(const Case& made, std::uint64_t seed, Data& data)
      : case_(made), random_(seed), data_(data) {}

  /// Each element of the node `disturbed`, if there is one, takes the value of its neighbour.
  void run(const Node* disturbed = nullptr) {
    for (const Node& node : case_.nodes) {
      Elements& values = values_.emplace_back(evaluate(node));
      if (&node == disturbed && !values.empty()) {
        std::ranges::rotate(values, values.begin() + 1);
      }
    }
    for (std::size_t i = 0; i < case_.outputs.size(); ++i) {
      store(case_.outputs[i], data_.outputs[i]);
    }
  }

 private:
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random_() % (high - low + 1));
  }

  void fill(Selector& selector, int64_t low, int64_t high) {
    selector.values.resize(size_of(selector.shape));
    std::ranges::generate(selector.values, [&] { return between(low, high); });
  }

  /// Most tensors hold small halves, whose sums are exact in any order.
  Elements random_elements(const Input& input, const Shape& shape) {
    const DType dtype = case_.node_of(input).dtype;
    const auto style = random_() % 8;
    const auto part = [&]() -> Real {
      constexpr std::array special = {NAN, INFINITY, -INFINITY, -0.0F};
      if (style == 0 && random_() % 64 == 0) {
        return special.at(random_() % special.size());
      }
      return style <= 2 ? std::ldexp(static_cast<Real>(between(-(1LL << 55), 1LL << 55)), -52)
                        : static_cast<Real>(between(-8, 8)) / 2;
    };
    Elements elements(size_of(shape));
    for (Element& element : elements) {
      if (input.picks_from) {
        element.value = convert(between(-1, *input.picks_from), DType::i64, dtype);
      } else if (kind_of(dtype) < Kind::floating) {
        const int64_t most = style <= 2 ? int64_t{1} << 61 : (dtype == DType::boolean ? 1 : 9);
        element.value = convert(between(-most, most), DType::i64, dtype);
      } else {
        const Real real = dtype == DType::e8m0 ? std::abs(part()) + 0.5L : part();
        element = converted({{real, is_complex(dtype) ? part() : 0}}, DType::boolean, dtype, true);
      }
    }
    if (input.rises) {
      std::ranges::sort(elements, {}, [](const Element& offset) { return offset.value.real(); });
    }
    for_each_position(shape, [&](const Shape& position) {
      Shape first = position;
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        first[axis] = (input.repeated_axes >> axis & 1) != 0 ? 0 : first[axis];
      }
      elements[index_at(shape, position)] = elements[index_at(shape, first)];
    });
    return elements;
  }

  template <class Function>
  static Elements generate(const Shape& shape, Function element_at) {
    Elements elements;
    for_each_position(shape,
                      [&](const Shape& position) { elements.push_back(element_at(position)); });
    return elements;
  }

  const Element& at(int id, const Shape& position) const {
    return values_[id][index_at(case_.nodes[id].shape, position)];
  }

  Elements read_input(const Node& node) {
    const Input& input = case_.inputs[node.numbers[0]];
    InputData& data = data_.inputs[node.numbers[0]];
    data.elements = random_elements(input, data.shape);
    if (!input.indexed_axis) {
      return data.elements;
    }
    const int axis = *input.indexed_axis;
    const int stray = case_.has_stray_indices && !input.picks_from ? 1 : 0;
    fill(data.indices, -stray, data.shape[axis] - 1 + stray);
    return generate(node.shape, [&](Shape position) {
      position[axis] = static_cast<int64_t>(data.indices.values[position[axis]]);
      const bool is_in_range = position[axis] >= 0 && position[axis] < data.shape[axis];
      return is_in_range ? data.elements[index_at(data.shape, position)]
                         : Element{.value = 0, .exists = false};
    });
  }

  Elements evaluate(const Node& node) {
    if (node.scalar) {
      return {{*node.scalar}};
    }
    if (node.op == Op::input) {
      return read_input(node);
    }
    if (node.op == Op::reshape) {
      return values_[node.operands[0]];
    }
    if (node.op == Op::whole_at) {
      const Elements& whole = values_[node.operands[0]];
      const auto position = static_cast<std::size_t>(node.numbers[0]);
      return {position < whole.size() ? whole[position] : Element{0}};
    }
    if (is_along_lines(node.op)) {
      return along_lines(node);
    }
    if (is_reduction(node.op)) {
      return reduce(node);
    }
    if (!is_pointwise(node.op)) {
      return generate(node.shape, [&](const Shape& position) { return moved(node, position); });
    }
    std::vector<const Node*> nodes;
    nodes.reserve(node.operands.size());
    for (const int id : node.operands) {
      nodes.push_back(&case_.nodes[id]);
    }
    Elements operands(nodes.size());
    const bool stays_below_one = node.op == Op::cast && is_uniform(node.operands[0]);
    return generate(node.shape, [&](const Shape& position) {
      std::ranges::transform(node.operands, operands.begin(),
                             [&](int id) { return at(id, position); });
      operands[0] = stays_below_one ? below_one(operands[0], node.dtype) : operands[0];
      return apply(node, nodes, operands);
    });
  }

  /// An element that comes from its position, or from another place in an operand.
  Element moved(const Node& node, const Shape& position) const {
    const int source = node.operands[0];
    const auto axis = static_cast<std::size_t>(node.numbers.empty() ? 0 : node.numbers[0]);
    Shape from = position;
    switch (node.op) {
      case Op::index_along:
        return {static_cast<Real>(position[axis])};
      case Op::arange:
        return {static_cast<Real>(position[0])};
      case Op::flat_index:
        return {static_cast<Real>(index_at(node.shape, position))};
      case Op::uniform:
        return {uniform_at(node, index_at(node.shape, position))};
      case Op::permute:
        for (std::size_t i = 0; i < from.size(); ++i) {
          from[node.numbers[i]] = position[i];
        }
        return at(source, from);
      case Op::slice:
        from[axis] = node.numbers[1] + (position[axis] * node.numbers[2]);
        return at(source, from);
      case Op::broadcast_to:
        return at(source, position);
      case Op::flip:
        from[axis] = node.shape[axis] - 1 - position[axis];
        return at(source, from);
      case Op::select: {
        const int64_t extent = case_.nodes[source].shape[axis];
        from.insert(from.begin() + node.numbers[0], (node.numbers[1] + extent) % extent);
        return at(source, from);
      }
      case Op::roll: {
        const int64_t shift =
            static_cast<int64_t>(at(node.operands[1], {}).value.real()) * node.numbers[1];
        from[axis] = repeated_at(weft::PadMode::wrap, position[axis] - (shift % node.shape[axis]),
                                 node.shape[axis]);
        return at(source, from);
      }
      case Op::stack:
        from.erase(from.begin() + node.numbers[0]);
        return joined_at(node, node.operands[position[axis]], from);
      case Op::pad:
        return padded_at(node, from);
      case Op::gather:
        from[axis] = static_cast<int64_t>(at(node.operands[1], position).value.real());
        return from[axis] >= 0 && from[axis] < case_.nodes[source].shape[axis] ? at(source, from)
                                                                               : Element{1};
      default:
        const int* part = node.operands.data();
        for (; from[axis] >= case_.nodes[*part].shape[axis]; ++part) {
          from[axis] -= case_.nodes[*part].shape[axis];
        }
        return joined_at(node, *part, from);
    }
  }

  Element joined_at(const Node& node, int part, const Shape& position) const {
    return converted(at(part, position), held_in(case_.nodes[part].dtype), held_in(node.dtype),
                     false);
  }

  Element padded_at(const Node& node, Shape position) const {
    const auto mode = static_cast<weft::PadMode>(node.numbers[0]);
    const Shape& shape = case_.nodes[node.operands[0]].shape;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const int64_t own = position[axis] - node.numbers[1 + (2 * axis)];
      if (mode == weft::PadMode::constant && (own < 0 || own >= shape[axis])) {
        return {1};
      }
      position[axis] = repeated_at(mode, own, shape[axis]);
    }
    return at(node.operands[0], position);
  }

  /// Returns the elements of the node's first operand that have each position of `kept`.
  std::vector<Elements> groups_of(const Node& node, const Shape& kept) const {
    std::vector<Elements> groups(size_of(kept));
    for_each_position(case_.nodes[node.operands[0]].shape, [&](const Shape& position) {
      groups[index_at(kept, position)].push_back(at(node.operands[0], position));
    });
    return groups;
  }

  Elements reduce(const Node& node) const {
    const Node& source = case_.nodes[node.operands[0]];
    Shape kept = source.shape;
    for (std::size_t axis = 0; axis < kept.size(); ++axis) {
      kept[axis] = (node.numbers[0] >> axis & 1) != 0 ? 1 : kept[axis];
    }
    Elements results;
    for (const Elements& group : groups_of(node, kept)) {
      results.push_back(reduced(node, source.dtype, group));
    }
    return results;
  }

  Elements along_lines(const Node& node) const {
    const DType from = case_.nodes[node.operands[0]].dtype;
    if (node.op >= Op::group_order) {
      return along_line(node, from, values_[node.operands[0]], {});
    }
    Shape kept = node.shape;
    kept[node.numbers[0]] = 1;
    std::vector<Elements> lines = groups_of(node, kept);
    for (Elements& line : lines) {
      line = along_line(node, from, line, values_[node.operands.back()]);
    }
    return generate(node.shape, [&](const Shape& position) {
      return lines[index_at(kept, position)][position[node.numbers[0]]];
    });
  }

  /// Whether the node's elements are uniform random numbers, which a store keeps below 1.
  bool is_uniform(int id) const {
    const Node& node = case_.nodes[id];
    if (node.op == Op::roll || (node.op == Op::pad && static_cast<weft::PadMode>(node.numbers[0]) !=
                                                          weft::PadMode::constant)) {
      return is_uniform(node.operands[0]);
    }
    const bool passes_on = (node.op >= Op::permute && node.op <= Op::concatenate) ||
                           (node.op == Op::cast && kind_of(node.dtype) == Kind::floating);
    return node.op == Op::uniform || (passes_on && std::ranges::all_of(node.operands, [&](int own) {
                                        return is_uniform(own);
                                      }));
  }

  /// An index that is out of range in any input keeps a map from writing any output.
  bool is_written_by_map(const Shape& position) const {
    return case_.written == Written::fusion || is_reduction(case_.nodes.back().op) ||
           std::ranges::all_of(case_.inputs, [&](const Input& input) {
             return input.is_whole || at(input.node, position).exists;
           });
  }

  static bool is_selected(const Output& output, const Selector& mask, const Shape& position) {
    if (output.mask == Output::Mask::counts) {
      const Shape outer(position.begin(), position.begin() + output.mask_axes);
      return position[output.mask_axes] < mask.values[index_at(mask.shape, outer)];
    }
    return output.mask == Output::Mask::none || mask.values[index_at(mask.shape, position)] != 0;
  }

  void store(const Output& output, OutputData& data) {
    const Node& node = case_.nodes[output.node];
    const bool has_counts = output.mask == Output::Mask::counts;
    fill(data.mask, has_counts ? -1 : 0, has_counts ? node.shape[output.mask_axes] + 1 : 3);
    if (output.scatter_axis && output.is_accumulated) {
      fill(data.indices, -1, between(0, data.shape[*output.scatter_axis]));
    } else if (output.scatter_axis) {
      // They are distinct, and one may be out of range at either end.
      data.indices.values.resize(data.shape[*output.scatter_axis] + 2);
      std::iota(data.indices.values.begin(), data.indices.values.end(), -1);
      std::ranges::shuffle(data.indices.values, random_);
      data.indices.values.resize(data.indices.shape[0]);
    }
    data.elements.assign(size_of(data.shape), {.value = 0, .exists = false});
    std::vector<Elements> terms(output.is_accumulated ? data.elements.size() : 0);
    const bool stays_below_one = is_uniform(output.node);
    for_each_position(node.shape, [&](const Shape& position) {
      Shape place = position;
      if (const std::optional<int> axis = output.scatter_axis) {
        place[*axis] = static_cast<int64_t>(data.indices.values[position[*axis]]);
        if (place[*axis] < 0 || place[*axis] >= data.shape[*axis]) {
          return;
        }
      }
      if (is_selected(output, data.mask, position) && is_written_by_map(position)) {
        const Element& value = at(output.node, position);
        if (output.is_accumulated && value.exists) {
          terms[index_at(data.shape, place)].push_back(
              converted(value, held_in(node.dtype), computed_in(output.dtype), false));
        }
        data.elements[index_at(data.shape, place)] =
            converted(stays_below_one ? below_one(value, output.dtype) : value, held_in(node.dtype),
                      output.dtype, output.keeps_infinities);
      }
    });
    for (Elements& own : terms) {
      own.push_back(data.held.emplace_back(
          converted({static_cast<Real>(between(1, 3))}, DType::i64, output.dtype, false)));
      const DType held = computed_in(output.dtype);
      data.elements[data.held.size() - 1] =
          converted(reduced({Op::sum, held, {}}, held, own), held, output.dtype, false);
    }
  }

  static Element below_one(Element element, DType dtype) {
    if (kind_of(dtype) >= Kind::floating) {
      // All of e2m1's numbers below 1 are subnormal.
      const Real step = Real{weft::finfo(dtype).epsilon} / (dtype == DType::e2m1 ? 1 : 2);
      element.value = std::min<Real>(element.value.real(), 1 - step);
    }
    return element;
  }

  const Case& case_;
  Random random_;
  Data& data_;
  std::vector<Elements> values_;
};

bool can_tell_apart(const OutputData& right, const OutputData& wrong) {
  return !std::ranges::equal(
      right.elements, wrong.elements,
      [](const Element& a, const Element& b) { return !a.exists || a.admits(b.value); });
}

}  // namespace

Data::Data(const Case& made, std::uint64_t seed, bool evaluates) : is_evaluated(evaluates) {
  for (const Input& input : made.inputs) {
    InputData& data = inputs.emplace_back(InputData{made.node_of(input).shape, {}, {}});
    if (input.indexed_axis) {
      std::int64_t& extent = data.shape[*input.indexed_axis];
      data.indices.shape = {std::exchange(extent, (extent / 2) + 2)};
    }
  }
  for (const Output& output : made.outputs) {
    const Shape& shape = made.nodes[output.node].shape;
    OutputData& data = outputs.emplace_back(OutputData{shape, {}, {}, {}, {}});
    if (output.scatter_axis) {
      data.indices.shape = {data.shape[*output.scatter_axis]++};
    }
    if (output.mask == Output::Mask::counts) {
      data.mask.shape.assign(shape.begin(), shape.begin() + output.mask_axes);
    }
    for (std::size_t axis = 0; output.mask == Output::Mask::flags && axis < shape.size(); ++axis) {
      data.mask.shape.push_back((output.mask_axes >> axis & 1) != 0 ? 1 : shape[axis]);
    }
  }
  if (!is_evaluated) {
    return;
  }
  const Data blank = *this;
  Evaluator(made, seed, *this).run();
  for (const Node& node : made.nodes) {
    if (node.op == Op::index_along || node.op == Op::arange || node.op == Op::flat_index ||
        node.op == Op::uniform) {
      Data disturbed = blank;
      Evaluator(made, seed, disturbed).run(&node);
      shows_positions &=
          !std::ranges::equal(outputs, disturbed.outputs, std::not_fn(can_tell_apart));
    }
  }
}

}  // namespace test::fuzz
