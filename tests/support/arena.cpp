#include "tests/support/arena.hpp"

#include <algorithm>
#include <cstring>
#include <iomanip>
#include <stdexcept>

#include "core/internal.hpp"

namespace test {
namespace {

constexpr std::int64_t guard_bytes = 256;

}  // namespace

std::vector<std::int64_t> element_offsets(const weft::View& view) {
  std::vector<std::int64_t> offsets(view.size());
  for (std::int64_t index = 0; index < view.size(); ++index) {
    std::int64_t rest = index;
    for (int axis = view.rank() - 1; axis >= 0; --axis) {
      offsets[index] += rest % view.shape()[axis] * view.strides()[axis];
      rest /= view.shape()[axis];
    }
  }
  return offsets;
}

weft::View Arena::add(weft::DType dtype, const Layout& layout, const Filler& fill) {
  const weft::Dims strides =
      layout.strides.value_or(weft::View::placeholder(dtype, layout.shape).strides());
  const std::vector<std::int64_t> offsets =
      element_offsets({nullptr, dtype, layout.shape, strides});
  const std::int64_t lowest = offsets.empty() ? 0 : std::ranges::min(offsets);
  const std::int64_t highest = offsets.empty() ? 0 : std::ranges::max(offsets);
  const std::int64_t size = bytes_of(dtype);
  const std::int64_t first = guard_bytes + layout.misalignment - (lowest * size);

  std::vector<std::uint8_t> bytes(first + ((highest + 1) * size) + guard_bytes);
  std::ranges::generate(bytes, [&] { return static_cast<std::uint8_t>(random_()); });
  for (std::size_t index = 0; fill && index < offsets.size(); ++index) {
    fill(reinterpret_cast<std::byte*>(&bytes[first + (offsets[index] * size)]),
         static_cast<std::int64_t>(index));
  }
  buffers_.push_back({weft::Tensor::from(device_, bytes), bytes});
  return weft::detail::Internal::unpacked(
      {buffers_.back().tensor.data<std::byte>() + first, dtype, layout.shape, strides});
}

weft::View Arena::allocate(weft::DType dtype, const Layout& layout) {
  return add(dtype, layout, nullptr);
}

weft::View Arena::small_values(weft::DType dtype, const Layout& layout) {
  return add(dtype, layout, [&](std::byte* element, std::int64_t /*index*/) {
    const std::uint64_t bits = random_();
    write_element(dtype,
                  {static_cast<Real>(bits % (dtype == weft::DType::boolean ? 2 : 8)),
                   static_cast<Real>(bits / 8 % 8)},
                  element);
  });
}

weft::View Arena::with_values(weft::DType dtype, const std::vector<Number>& values) {
  return add(dtype, {{values.size()}}, [&](std::byte* element, std::int64_t index) {
    write_element(dtype, values[index], element);
  });
}

weft::View Arena::with_bytes(weft::DType dtype, const void* bytes, std::int64_t count) {
  return add(dtype, {{count}}, [&](std::byte* element, std::int64_t index) {
    std::memcpy(element, static_cast<const std::byte*>(bytes) + (index * bytes_of(dtype)),
                bytes_of(dtype));
  });
}

const Arena::Buffer& Arena::buffer_of(const weft::View& view) const {
  for (const Buffer& buffer : buffers_) {
    if (reinterpret_cast<std::uintptr_t>(view.data()) -
            reinterpret_cast<std::uintptr_t>(buffer.tensor.data()) <
        buffer.initial.size()) {
      return buffer;
    }
  }
  throw std::logic_error("the view is not of this arena");
}

std::vector<std::int64_t> Arena::byte_positions(const weft::View& view) const {
  const std::int64_t first = view.data<std::byte>() - buffer_of(view).tensor.data<std::byte>();
  std::vector<std::int64_t> positions = element_offsets(view);
  for (std::int64_t& position : positions) {
    position = first + (position * bytes_of(view.dtype()));
  }
  return positions;
}

std::vector<Number> Arena::read(const weft::View& view,
                                const std::vector<std::uint8_t>& bytes) const {
  std::vector<Number> values;
  for (const std::int64_t position : byte_positions(view)) {
    values.push_back(
        read_element(view.dtype(), reinterpret_cast<const std::byte*>(&bytes.at(position))));
  }
  return values;
}

std::vector<Number> Arena::initial(const weft::View& view) const {
  return read(view, buffer_of(view).initial);
}

std::vector<Number> Arena::current(const weft::View& view) const {
  return read(view, buffer_of(view).tensor.to_vector<std::uint8_t>());
}

void Arena::expect(const weft::View& output, const std::vector<Number>& values) {
  if (static_cast<std::int64_t>(values.size()) != output.size()) {
    throw std::logic_error("the expected values do not fill the output");
  }
  expectations_.push_back({output, values});
}

void Arena::expect(const weft::View& output, const std::vector<weft::View>& inputs,
                   const Function& function) {
  std::vector<std::vector<Number>> columns;
  columns.reserve(inputs.size());
  for (const weft::View& input : inputs) {
    columns.push_back(initial(input.broadcast_to(output.shape())));
  }
  std::vector<Number> values(output.size());
  std::vector<Number> arguments(inputs.size());
  for (std::int64_t index = 0; index < output.size(); ++index) {
    std::ranges::transform(columns, arguments.begin(),
                           [&](const auto& column) { return column[index]; });
    std::array<std::byte, 16> element{};
    write_element(output.dtype(), function(arguments, index), element.data());
    values[index] = read_element(output.dtype(), element.data());
  }
  expect(output, values);
}

testing::AssertionResult Arena::matches() const {
  for (const Buffer& buffer : buffers_) {
    std::vector<std::uint8_t> found = buffer.tensor.to_vector<std::uint8_t>();
    for (const auto& [output, values] : expectations_) {
      if (&buffer_of(output) != &buffer) {
        continue;
      }
      const std::vector<std::int64_t> positions = byte_positions(output);
      for (std::size_t i = 0; i < positions.size(); ++i) {
        std::uint8_t* element = &found[positions[i]];
        // A stored bool must be exactly 0 or 1.
        const Number value =
            read_element(output.dtype() == weft::DType::boolean ? weft::DType::u8 : output.dtype(),
                         reinterpret_cast<const std::byte*>(element));
        if (!identical(value, values[i])) {
          return testing::AssertionFailure()
                 << "element " << i << " of a " << output.dtype() << " output is "
                 << std::setprecision(20) << value << ", not " << values[i];
        }
        std::memcpy(element, &buffer.initial[positions[i]], bytes_of(output.dtype()));
      }
    }
    if (found != buffer.initial) {
      return testing::AssertionFailure()
             << "byte " << std::ranges::mismatch(found, buffer.initial).in1 - found.begin()
             << " of buffer " << &buffer - buffers_.data() << " was written, but is in no output";
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace test
