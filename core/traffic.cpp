#include "core/traffic.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/internal.hpp"
#include "core/packing.hpp"

namespace weft::detail {
namespace {

/// Views that have memory are all in this buffer.
constexpr int real_memory = -1;
/// Overlapping windows can have more elements than any memory has bytes.
constexpr i64 most_counted = i64{1} << 53;

using ByteAxes = std::vector<std::pair<i64, i64>>;

i64 capped_product(i64 a, i64 b) {
  return b != 0 && a > most_counted / b ? most_counted : a * b;
}

/// Each axis multiplies the bytes, but they cannot outnumber the places that its strides lead to.
i64 distinct_bytes_of(const ByteAxes& axes) {
  const i64 size = axes[0].second;
  i64 bytes = size;
  i64 reach = 0;
  i64 grain = 0;
  for (const auto& [stride, extent] : std::span(axes).subspan(1)) {
    reach += stride * (extent - 1);
    grain = std::gcd(grain, stride);
    bytes = std::min({capped_product(bytes, extent), ((reach / grain) + 1) * size, reach + size});
  }
  return bytes;
}

}  // namespace

void Traffic::add(const View& view, int buffer, i64 most_elements) {
  if (view.size() == 0) {
    return;
  }
  if (view.is_packed()) {
    add(bytes_of_packed("plan", "an input", view), buffer, most_elements / 2);
    return;
  }
  const i64 size = size_of(view.dtype());
  const auto first = static_cast<i64>(Internal::address(view));
  Read read{view.data() != nullptr ? real_memory : buffer,
            first,
            first + size,
            {},
            capped_product(most_elements, size)};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (const i64 extent = view.shape()[axis]; extent != 1 && view.strides()[axis] != 0) {
      const i64 stride = view.strides()[axis] * size;
      (stride < 0 ? read.begin : read.end) += stride * (extent - 1);
      read.axes.emplace_back(std::abs(stride), extent);
    }
  }
  std::ranges::sort(read.axes);
  read.axes.insert(read.axes.begin(), {1, size});
  reads_.push_back(std::move(read));
}

void Traffic::add_selectors(const Operand& operand, int buffer) {
  for (const Selector& selector : Internal::selectors(operand)) {
    if (selector.kind != Selector::Kind::position) {
      buffer += 1 << 16;
      add(selector.view, buffer, most_counted);
    }
  }
}

void Traffic::read(const Operand& input, int buffer) {
  add_selectors(input, buffer);
  if (const Selector* index = index_of(input)) {
    // A step along an axis leads to another element through the view's stride, or through the
    // index.
    i64 elements = 1;
    for (int axis = 0; axis < input.view().rank(); ++axis) {
      const bool varies = input.view().strides()[axis] != 0 || index->view.strides()[axis] != 0;
      elements *= varies ? input.view().shape()[axis] : 1;
    }
    gather(reachable_view(input), elements, buffer);
  } else if (role_of(input) == Role::tensor) {
    add(input.view(), buffer, most_counted);
  } else if (role_of(input) == Role::list) {
    for (const View& view : Internal::sets(input)) {
      add(view, real_memory - 1 - static_cast<int>(reads_.size()), most_counted);
    }
  }
}

void Traffic::write(const Operand& output, int buffer) {
  add_selectors(output, buffer);
  if (role_of(output) != Role::absent) {
    written_ += capped_product(output.view().size(), size_of(output.view().dtype())) /
                (output.view().is_packed() ? 2 : 1);
  }
}

void Traffic::gather(const View& source, i64 elements, int buffer) {
  add(source, buffer, elements);
}

/// The reads have the same strides, as the terms of a stencil do, so one box holds them all.
i64 Traffic::bytes_of_shifts(std::span<const Read> reads) {
  ByteAxes box = reads[0].axes;
  std::vector<i64> starts(box.size());
  i64 sum = 0;
  for (const Read& read : reads) {
    sum += std::min(distinct_bytes_of(read.axes), read.most_bytes);
    i64 rest = read.begin - reads[0].begin;
    for (std::size_t axis = box.size(); axis-- > 0;) {
      auto& [stride, end] = box[axis];
      const i64 shift = (rest + (rest < 0 ? -stride / 2 : stride / 2)) / stride;
      rest -= shift * stride;
      starts[axis] = std::min(starts[axis], shift);
      end = std::max(end, shift + read.axes[axis].second);
    }
  }
  for (std::size_t axis = 0; axis < box.size(); ++axis) {
    box[axis].second -= starts[axis];
  }
  return std::min(sum, distinct_bytes_of(box));
}

i64 Traffic::bytes() const {
  std::vector<Read> reads = reads_;
  std::ranges::sort(reads, {}, [](const Read& read) { return std::pair(read.buffer, read.begin); });
  i64 total = written_;
  // Each turn takes a run of reads whose spans are chained together.
  for (auto first = reads.begin(), next = first; first != reads.end(); first = next) {
    std::map<std::vector<i64>, std::vector<Read>> by_strides;
    i64 end = first->end;
    for (; next != reads.end() && next->buffer == first->buffer && next->begin < end; ++next) {
      end = std::max(end, next->end);
      std::vector<i64> strides(next->axes.size());
      std::ranges::transform(next->axes, strides.begin(), &std::pair<i64, i64>::first);
      by_strides[strides].push_back(*next);
    }
    i64 sum = 0;
    for (const auto& [strides, shifts] : by_strides) {
      sum += bytes_of_shifts(shifts);
    }
    total += std::min(sum, end - first->begin);
  }
  return total;
}

i64 bytes_moved(const Outputs& outputs, const Inputs& inputs) {
  Traffic traffic;
  int buffer = 0;
  for (const Operand& output : outputs) {
    traffic.write(output, buffer++);
  }
  for (const Operand& input : inputs) {
    traffic.read(input, buffer++);
  }
  return traffic.bytes();
}

}  // namespace weft::detail
