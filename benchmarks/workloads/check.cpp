#include "benchmarks/workloads/check.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace bench {
namespace {

using weft::DType;

constexpr std::int64_t piece_length = 4096;

template <class T>
Number read(const std::byte* element) {
  T value;
  std::memcpy(&value, element, sizeof(T));
  return weft::cast<Number>(value);
}

/// One operand on the host, broadcast to the outputs' shape.
struct Reader {
  Reader(const weft::View& given, const weft::Dims& shape, const Buffers& buffers)
      : view(given.broadcast_to(shape)),
        first(buffers.on_host(given)),
        size(weft::size_of(given.dtype())) {
    choose(weft::detail::ElementTypes{});
  }

  template <class... Types>
  void choose(weft::detail::List<Types...> /*types*/) {
    element = std::array{read<Types>...}.at(static_cast<int>(view.dtype()));
  }

  const std::byte* row(std::int64_t index) const {
    std::int64_t offset = 0;
    for (int axis = view.rank() - 2; axis >= 0; --axis) {
      offset += index % view.shape()[axis] * view.strides()[axis];
      index /= view.shape()[axis];
    }
    return first + (offset * size);
  }

  weft::View view;
  const std::byte* first;
  std::int64_t size;
  Number (*element)(const std::byte*) = nullptr;
};

double magnitude(Number value) {
  return std::abs(value.real()) + std::abs(value.imag());
}

/// The allowed error is half a unit in the last place of `dtype`, or a whole one with fast math,
/// plus float's own rounding in sums of products of inputs that are at most 3.
double tolerance(DType dtype, Number expected, bool fast_math) {
  constexpr double float_error = 1e-6;
  const double units = fast_math ? 2 : 1;
  switch (dtype) {
    case DType::bf16:
      return (units * 0x1p-8 * magnitude(expected)) + float_error;
    case DType::e4m3fn:
      return units * std::max(0x1p-4 * magnitude(expected), 0x1p-10);
    case DType::f32:
    case DType::c64:
      return (0x1p-22 * magnitude(expected)) + float_error;
    default:
      return 0;
  }
}

std::int64_t count_wrong_in(const Workload& workload, const std::vector<Reader>& readers,
                            std::size_t outputs, std::int64_t row, std::int64_t begin,
                            std::int64_t end, bool fast_math) {
  std::array<const std::byte*, weft::detail::max_operands> rows{};
  std::array<std::int64_t, weft::detail::max_operands> steps{};
  for (std::size_t i = 0; i < readers.size(); ++i) {
    rows[i] = readers[i].row(row);
    steps[i] = readers[i].view.strides()[readers[i].view.rank() - 1] * readers[i].size;
  }
  std::array<Number, weft::detail::max_operands> found;
  std::array<Number, weft::detail::max_operands> expected;
  std::int64_t wrong = 0;
  for (std::int64_t column = begin; column < end; ++column) {
    for (std::size_t i = 0; i < readers.size(); ++i) {
      found[i] = readers[i].element(rows[i] + (column * steps[i]));
    }
    workload.reference(&found[outputs], expected.data());
    for (std::size_t i = 0; i < outputs; ++i) {
      const bool right = magnitude(found[i] - expected[i]) <=
                         tolerance(readers[i].view.dtype(), expected[i], fast_math);
      wrong += right ? 0 : 1;
    }
  }
  return wrong;
}

Lines read_lines(const std::vector<Reader>& readers, int axis, std::int64_t line) {
  Lines lines;
  for (const Reader& reader : readers) {
    const weft::Dims& strides = reader.view.strides();
    Line& values = lines.emplace_back(reader.view.shape()[axis]);
    for (std::int64_t i = 0; i < std::ssize(values); ++i) {
      const std::int64_t offset = (line * strides[1 - axis]) + (i * strides[axis]);
      values[i] = reader.element(reader.first + (offset * reader.size)).real();
    }
  }
  return lines;
}

}  // namespace

std::int64_t count_wrong(const FusedWorkload& workload, const Operands& operands,
                         const Buffers& buffers, bool fast_math) {
  const weft::Dims& shape = operands.outputs[0].shape();
  const auto axis = static_cast<int>(operands.axes.named[0]);
  const auto readers_of = [&](const std::vector<weft::View>& views) {
    std::vector<Reader> readers;
    readers.reserve(views.size());
    for (const weft::View& view : views) {
      readers.emplace_back(view, shape, buffers);
    }
    return readers;
  };
  const std::vector<Reader> inputs = readers_of(operands.inputs);
  const std::vector<Reader> outputs = readers_of(operands.outputs);
  std::int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (std::int64_t line = 0; line < shape[1 - axis]; ++line) {
    Lines given = read_lines(inputs, axis, line);
    const Lines found = read_lines(outputs, axis, line);
    Lines expected(found.size(), Line(shape[axis]));
    workload.reference(given, line, expected);
    for (std::size_t output = 0; output < found.size(); ++output) {
      // Probabilities are far smaller than the allowance for terms of about 1, so it is scaled.
      const double scale =
          std::abs(std::ranges::max(expected[output], {}, [](double x) { return std::abs(x); }));
      const double unit = std::min(scale, 1.);
      const DType dtype = outputs[output].view.dtype();
      for (std::int64_t i = 0; i < shape[axis]; ++i) {
        const double value = expected[output][i];
        const double allowed = tolerance(dtype, value / unit, fast_math) * unit;
        // A value that is nearly halfway between two outputs may round either way in float.
        wrong += std::abs(found[output][i] - value) <= allowed + (1e-6 * std::abs(value)) ? 0 : 1;
      }
    }
  }
  return wrong;
}

std::int64_t count_wrong(const Workload& workload, const Operands& operands, const Buffers& buffers,
                         bool fast_math) {
  const weft::View& first = operands.outputs[0];
  std::vector<Reader> readers;
  for (const auto* views : {&operands.outputs, &operands.inputs}) {
    for (const weft::View& view : *views) {
      readers.emplace_back(view, first.shape(), buffers);
    }
  }
  const std::int64_t columns = first.shape()[first.rank() - 1];
  const std::int64_t pieces_in_row = ((columns - 1) / piece_length) + 1;
  const std::int64_t pieces = first.size() / columns * pieces_in_row;
  std::int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong)
  for (std::int64_t piece = 0; piece < pieces; ++piece) {
    const std::int64_t begin = piece % pieces_in_row * piece_length;
    wrong += count_wrong_in(workload, readers, operands.outputs.size(), piece / pieces_in_row,
                            begin, std::min(begin + piece_length, columns), fast_math);
  }
  return wrong;
}

}  // namespace bench
