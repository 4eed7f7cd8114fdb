#include "tests/differential/placement.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "backends/runtime.hpp"
#include "core/internal.hpp"
#include "core/support/text.hpp"
#include "tests/differential/graph_builder.hpp"
#include "tests/support/arena.hpp"

namespace test::fuzz {
namespace {

using std::int64_t;
using weft::detail::text_of;
using weft::detail::to_text;

constexpr int64_t guard_bytes = 256;

struct Strides {
  Shape steps;
  /// In elements: the first element's place after the lowest, and the span of them all.
  int64_t origin = 0;
  int64_t span = 1;
};

/// `is_wild` allows any order of axes, and gaps, steps and reversals along each.
Strides choose_strides(Choices& choices, const std::string& name, const Shape& shape,
                       unsigned repeated_axes, bool is_wild) {
  const auto rank = static_cast<int>(shape.size());
  std::vector<int> order(rank);
  std::iota(order.rbegin(), order.rend(), 0);
  if (is_wild && rank > 1 && choices.chance(name + ".permuted", 35)) {
    std::swap(order[0], order[1 + choices.below(name + ".nearest", rank - 1)]);
  }
  Strides strides{Shape(rank)};
  for (const int axis : order) {
    if ((repeated_axes >> axis & 1) != 0) {
      continue;
    }
    const std::string own = text_of("{}.axis{}", name, axis);
    constexpr std::array steps = {1, -1, 2, -2};
    const int64_t step = is_wild ? steps.at(choices.weighted(own + ".step", {12, 3, 3, 1})) : 1;
    const int64_t gap =
        is_wild && choices.chance(own + ".padded", 20) ? choices.pick(own + ".gap", {1, 3, 8}) : 0;
    const int64_t extent = std::max<int64_t>(shape[axis], 1);
    strides.steps[axis] = strides.span * step;
    strides.origin += step < 0 ? (extent - 1) * -strides.steps[axis] : 0;
    strides.span *= (extent * std::abs(step)) + gap;
  }
  return strides;
}

/// Whether elements of 4 bits would fill whole bytes along one axis, if the first is at `first`.
bool can_pack(const Shape& shape, const Shape& steps, int64_t first) {
  int packing_axes = 0;
  int odd_axes = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    packing_axes += steps[axis] == 1 && shape[axis] % 2 == 0 ? 1 : 0;
    odd_axes += steps[axis] % 2 != 0 && shape[axis] != 1 ? 1 : 0;
  }
  return packing_axes == 1 && odd_axes == 1 && first % 2 == 0 && size_of(shape) != 0;
}

/// Such an output may not be packed.
bool adds_at_indices(const Output& output) {
  return output.is_accumulated && output.scatter_axis;
}

std::vector<std::uint8_t> packed(const std::vector<std::uint8_t>& halves) {
  std::vector<std::uint8_t> bytes(halves.size() / 2);
  for (std::size_t i = 0; i < halves.size(); ++i) {
    bytes[i / 2] |= halves[i] << (i % 2 * 4);
  }
  return bytes;
}

/// Returns what the buffer holds, with a byte for each half of a byte if it is packed.
std::vector<std::uint8_t> downloaded(const Buffer& buffer) {
  const std::vector<std::uint8_t> bytes = buffer.memory.to_vector<std::uint8_t>();
  std::vector<std::uint8_t> halves(buffer.view.is_packed() ? 2 * bytes.size() : 0);
  for (std::size_t i = 0; i < halves.size(); ++i) {
    halves[i] = (bytes[i / 2] >> (i % 2 * 4)) & 15;
  }
  return buffer.view.is_packed() ? halves : bytes;
}

/// Where each of the view's elements is among the bytes that `downloaded` gives.
std::vector<int64_t> byte_positions(const Buffer& buffer) {
  std::vector<int64_t> positions = element_offsets(buffer.view);
  const auto first = static_cast<const std::byte*>(buffer.view.data()) -
                     static_cast<const std::byte*>(buffer.memory.data());
  for (int64_t& position : positions) {
    position =
        (first * (buffer.view.is_packed() ? 2 : 1)) + (position * bytes_of(buffer.view.dtype()));
  }
  return positions;
}

std::string text_of_number(Number value) {
  return value.imag() == 0 ? text_of("{}", value.real())
                           : text_of("({}, {})", value.real(), value.imag());
}

weft::Operand operand_of(const std::vector<Buffer*>& buffers, bool is_list) {
  std::vector<weft::View> views;
  views.reserve(buffers.size());
  for (const Buffer* buffer : buffers) {
    views.push_back(buffer->view);
  }
  return is_list ? weft::Operand(weft::each(views)) : weft::Operand(views[0]);
}

}  // namespace

Placement::Placement(const Case& made, const Data& data, Choices& choices, std::string prefix,
                     const weft::Device& device)
    : case_(made), data_(data), choices_(choices), prefix_(std::move(prefix)), device_(device) {
  for (int i = 0; i < std::ssize(made.inputs); ++i) {
    inputs_.push_back(place_input(i));
  }
  if (made.has(Op::uniform)) {
    inputs_.push_back(generator);
  }
  for (int i = 0; i < std::ssize(made.outputs); ++i) {
    outputs_.push_back(place_output(i));
  }
}

weft::Operand Placement::place_input(int position) {
  const Input& input = case_.inputs[position];
  const InputData& data = data_.inputs[position];
  const Node& node = case_.node_of(input);
  std::vector<Buffer*>& buffers = input_buffers_.emplace_back();
  if (node.scalar) {
    return node.dtype == DType::i64 ? weft::Operand(static_cast<int64_t>(*node.scalar))
                                    : weft::Operand(static_cast<double>(*node.scalar));
  }
  const std::string name = text_of("in{}", position);
  buffers =
      place_tensor(name, node.dtype, data.shape, input.is_list, input.repeated_axes, data.elements);
  if (input.indexed_axis) {
    return weft::indexed(buffers[0]->view, *input.indexed_axis,
                         place_selector(name + ".indices", data.indices));
  }
  return input.is_whole ? weft::Operand(weft::whole(buffers[0]->view))
                        : operand_of(buffers, input.is_list);
}

weft::Operand Placement::place_output(int position) {
  const Output& output = case_.outputs[position];
  const OutputData& data = data_.outputs[position];
  const std::string name = text_of("out{}", position);
  const std::vector<Buffer*> buffers =
      output.in_place_of
          ? input_buffers_[*output.in_place_of]
          : place_tensor(name, output.dtype, data.shape, output.is_list, 0, data.held);
  std::span<const Element> expected = data.elements;
  for (Buffer* buffer : buffers) {
    buffer->expected = expected.first(std::min<std::size_t>(buffer->view.size(), expected.size()));
    expected = expected.subspan(buffer->expected.size());
  }
  weft::Operand operand = operand_of(buffers, output.is_list);
  if (output.scatter_axis) {
    operand = weft::indexed(buffers[0]->view, *output.scatter_axis,
                            place_selector(name + ".indices", data.indices));
  }
  if (output.mask == Output::Mask::flags) {
    operand = weft::masked(operand, place_selector(name + ".flags", data.mask));
  } else if (output.mask == Output::Mask::counts) {
    operand = weft::masked_rows(operand, static_cast<int>(output.mask_axes),
                                place_selector(name + ".counts", data.mask));
  }
  return output.is_accumulated ? weft::Operand(weft::accumulated(operand)) : operand;
}

std::vector<Buffer*> Placement::place_tensor(const std::string& name, DType dtype,
                                             const Shape& shape, bool is_list,
                                             unsigned repeated_axes,
                                             std::span<const Element> elements) {
  if (!is_list) {
    return {&place(name, dtype, shape, repeated_axes, elements)};
  }
  std::vector<Buffer*> buffers;
  for (const Shape& set : case_.sets) {
    const std::span<const Element> own =
        elements.first(std::min<std::size_t>(size_of(set), elements.size()));
    buffers.push_back(&place(text_of("{}.set{}", name, buffers.size()), dtype, set,
                             repeated_axes == 0 ? 0 : ~0U, own));
    buffers.back()->is_in_list = true;
    elements = elements.subspan(own.size());
  }
  return buffers;
}

weft::View Placement::place_selector(const std::string& name, const Selector& selector) {
  Elements elements;
  for (const Real value : selector.values) {
    elements.push_back({value});
  }
  return place(name, choices_.pick(name + ".dtype", {DType::i64, DType::i32}), selector.shape, 0,
               elements)
      .view;
}

Buffer& Placement::place(const std::string& name, DType dtype, const Shape& shape,
                         unsigned repeated_axes, std::span<const Element> elements) {
  // Vectors need operands that agree, so many cases give all of them one style.
  enum class Style : std::uint8_t { dense, shifted_alike, shifted, some_wild, wild };
  const auto style = static_cast<Style>(choices_.weighted(prefix_ + "style", {3, 2, 2, 5, 2}));
  const std::string own = prefix_ + name;
  const bool is_wild =
      style == Style::wild || (style >= Style::shifted_alike &&
                               choices_.chance(own + ".wild", style == Style::some_wild ? 40 : 10));
  int64_t shift = style == Style::shifted_alike ? 1 : 0;
  if (style == Style::shifted || (is_wild && choices_.chance(own + ".shifted", 30))) {
    shift = choices_.pick(own + ".shift", {1, 2, 3});
  }
  const Strides strides = choose_strides(choices_, own, shape, repeated_axes, is_wild);

  const int size = bytes_of(dtype);
  const bool is_packed = width_of(dtype) == 4 && case_.sets.empty() &&
                         can_pack(shape, strides.steps, strides.origin) &&
                         !choices_.chance(own + ".padded_to_bytes", 20) &&
                         std::ranges::none_of(case_.outputs, adds_at_indices);
  const int halves = is_packed ? 2 : 1;
  const int64_t first = guard_bytes + ((shift + (strides.origin / halves)) * size);
  const weft::Tensor memory(device_, DType::u8,
                            {(2 * guard_bytes) + ((shift + strides.span) * size)});
  const weft::View view(memory.data<std::byte>() + first, dtype, shape, strides.steps);
  Buffer& buffer = buffers_.emplace_back(
      Buffer{memory, is_packed ? view : weft::detail::Internal::unpacked(view), name, {}, {}});
  if (!data_.is_evaluated) {
    return buffer;
  }
  // A stray read then finds a NaN or a large number, and a stray write of either still shows.
  std::vector<std::uint8_t> bytes(memory.size() * halves,
                                  (elements.empty() ? 0x5b : 0xff) & (is_packed ? 15 : 255));
  const std::vector<int64_t> positions = byte_positions(buffer);
  for (std::size_t i = 0; i < elements.size(); ++i) {
    write_exactly(dtype, elements[i].value, reinterpret_cast<std::byte*>(&bytes[positions[i]]));
  }
  weft::detail::Runtime::of(device_).upload(
      device_.index(), memory.data(), (is_packed ? packed(bytes) : bytes).data(), memory.size());
  buffer.before = std::move(bytes);
  return buffer;
}

Outcome Placement::check(bool has_run) const {
  Outcome outcome;
  for (const Buffer& buffer : buffers_) {
    std::vector<std::uint8_t> after = downloaded(buffer);
    const std::vector<int64_t> positions = byte_positions(buffer);
    const DType dtype = buffer.view.dtype();
    for (std::size_t i = 0; has_run && i < buffer.expected.size(); ++i) {
      const Element& expected = buffer.expected[i];
      if (!expected.exists) {
        continue;
      }
      const Number found =
          read_element(dtype, reinterpret_cast<const std::byte*>(&after[positions[i]]));
      if (!expected.admits(found)) {
        outcome.fault =
            text_of("a wrong value: element {} of {} is {}, but must be within {} of {}", i,
                    buffer.name, text_of_number(found), static_cast<double>(expected.error),
                    text_of_number(expected.value));
        return outcome;
      }
      ++(expected.is_exact() ? outcome.exact
                             : (std::isinf(expected.error) ? outcome.unknown : outcome.bounded));
      if (!std::isinf(expected.error)) {
        outcome.bounded_values.push_back(found);
      }
      if (expected.is_portable) {
        outcome.portable.push_back(found);
      }
      std::copy_n(&buffer.before[positions[i]], bytes_of(dtype), &after[positions[i]]);
    }
    if (after != buffer.before) {
      outcome.fault =
          text_of("a stray write: byte {} of the memory of {} has changed",
                  std::ranges::mismatch(after, buffer.before).in1 - after.begin(), buffer.name);
      return outcome;
    }
  }
  return outcome;
}

std::string Placement::describe() const {
  std::string text;
  for (const Buffer& buffer : buffers_) {
    text += text_of("  {}: {}{} {} with strides {}, {} bytes past a multiple of 256\n", buffer.name,
                    buffer.view.is_packed() ? "packed " : "", buffer.view.dtype(),
                    to_text(buffer.view.shape()), to_text(buffer.view.strides()),
                    reinterpret_cast<std::uintptr_t>(buffer.view.data()) % 256);
  }
  return text;
}

}  // namespace test::fuzz
