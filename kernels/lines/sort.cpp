#include "kernels/lines/sort.hpp"

#include <cmath>
#include <numeric>

#include "core/conversions.hpp"
#include "kernels/cpu/block_copy.hpp"
#include "kernels/lines/cpu_blocks.hpp"

namespace weft::detail {
namespace {

constexpr i64 sort_tile = i64{line_block_threads} * sort_slots;
/// One block sorts up to so many keys sooner than a second launch starts.
constexpr i64 most_keys_of_lone_block = 2 * sort_tile;
constexpr i64 sort_blocks_per_unit = 4;

}  // namespace

SortWork::SortWork(const LineProvider& provider, const Request& request, const Dims& shape,
                   i64 groups, u32 offset_outputs)
    : LineWork(provider, request,
               [&] {
                 return make_line_problem(
                     provider.call_of(request),
                     {LineKernel::sort, shape, (1U << shape.size()) - 1, groups + 1});
               }),
      groups_(groups),
      offset_outputs_(offset_outputs) {
  const bool splits_finely = forced().lines.splits_finely;
  const i64 length = problem().length;
  const i64 bits = std::max(static_cast<int>(std::bit_width(static_cast<u64>(groups))), 1);
  digits_ = static_cast<int>(divide_up(bits, splits_finely ? 2 : widest_digit));
  digit_bits_ = static_cast<int>(divide_up(bits, digits_));
  // Each block reads every block's counts, which must not outweigh its own keys by much.
  const auto affordable =
      static_cast<i64>(std::sqrt(static_cast<double>(length) * 16 / (1 << digit_bits_)));
  const i64 wanted =
      length <= most_keys_of_lone_block
          ? 1
          : std::clamp<i64>(affordable, 1, sort_blocks_per_unit * target().compute_units);
  block_length_ = splits_finely ? divide_up(length + 1, 3)
                                : std::min(round_up(divide_up(length + 1, wanted), sort_tile),
                                           max_launch_elements);
}

// The workspace has the blocks' counts, and then up to five arrays: the keys and the order after an
// even number of digits from the last, the same after an odd number, and the offsets.
u64 SortWork::array_at(u64 workspace, int array) const {
  return workspace + round_up((4 * blocks()) << digit_bits_, widest_access) +
         (array * round_up(problem().length * word_bytes(), widest_access));
}

SortWork::Sorted SortWork::sorted_in(u64 workspace) const {
  return {array_at(workspace, 1), array_at(workspace, 0), array_at(workspace, digits_ > 1 ? 4 : 2)};
}

std::size_t SortWork::workspace_bytes() const {
  if (on_cpu()) {
    return 0;
  }
  const i64 offset_bytes =
      problem().outputs == 0 ? round_up((segments() + 1) * word_bytes(), widest_access) : 0;
  return keeps_keys() ? sorted_in(0).offsets + offset_bytes : array_at(0, 0);
}

void SortWork::launch_all(Launches& launches) const {
  const auto workspace = reinterpret_cast<u64>(launches.workspace.data);
  const Pieces::Box box = items(1)[0];
  const int shared_bytes = sort_shared_bytes(1 << digit_bits_, target().wave_size);
  SortHeader header{};
  header.digit_bits = digit_bits_;
  header.blocks = static_cast<u32>(blocks());
  header.block_length = block_length_;
  header.groups = groups_;
  header.digit_counts = workspace;
  for (int left = digits_ - 1; left >= 0; --left) {
    header.to_keys = keeps_keys() ? array_at(workspace, 2 * (left % 2)) : 0;
    header.to_order =
        left != 0 || problem().outputs == 0 ? array_at(workspace, (2 * (left % 2)) + 1) : 0;
    for (header.pass = blocks() > 1 ? SortHeader::counts : SortHeader::moves;
         header.pass <= SortHeader::moves; ++header.pass) {
      launch(launches, header, box, blocks(), shared_bytes);
    }
    header.from_keys = header.to_keys;
    header.from_order = header.to_order;
    header.digit_shift += digit_bits_;
  }
  if (keeps_keys() && (problem().outputs == 0 || offset_outputs_ != 0)) {
    header.pass = SortHeader::finds_offsets;
    header.has_offset_for_each_key = has_segment_for_each_key() ? 1 : 0;
    header.to_offsets = problem().outputs == 0 ? sorted_in(workspace).offsets : 0;
    header.blocks =
        static_cast<u32>(std::min(divide_up(segments() + 1, line_block_threads), i64{1} << 20));
    launch(launches, header, box, header.blocks);
  }
}

std::vector<u64> SortWork::sort_on_cpu() const {
  const i64 length = problem().length;
  const auto groups = static_cast<u64>(groups_);
  std::vector<u64> given(length);
  const CpuItems items(*this);
  CpuBlocks blocks(*this, items);
  blocks.enter(0);
  std::array<u64, CpuBlocks::block_rows> positions{};
  for (i64 first = 0; first < length; first += CpuBlocks::block_rows) {
    std::iota(positions.begin(), positions.end(), first);
    blocks.map({first, std::min(length - first, CpuBlocks::block_rows), 1,
                problem().line_rank > 1 ? positions.data() : nullptr},
               reinterpret_cast<std::byte*>(&given[first]));
  }
  std::ranges::replace_if(given, [&](u64 key) { return key > groups; }, groups);

  std::vector<u64> all((2 * length) + segments() + 1);
  const std::span order(all.data(), length);
  const std::span keys(all.data() + length, length);
  const std::span offsets(all.data() + (2 * length), segments() + 1);
  if (has_segment_for_each_key()) {
    std::iota(order.begin(), order.end(), u64{0});
    std::ranges::stable_sort(order, {}, [&](u64 position) { return given[position]; });
  } else {
    std::ranges::for_each(given, [&](u64 key) { ++offsets[key]; });
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    for (i64 position = length - 1; position >= 0; --position) {
      order[--offsets[given[position]]] = position;
    }
  }
  std::ranges::transform(order, keys.begin(), [&](u64 position) { return given[position]; });
  for (i64 i = 0; i <= length && has_segment_for_each_key(); ++i) {
    offsets[i] = std::ranges::lower_bound(keys, i < length ? keys[i] : groups) - keys.begin();
  }
  return all;
}

void SortWork::run_on_cpu() const {
  const std::vector<u64> sorted = sort_on_cpu();
  for (int i = 0; i < problem().outputs; ++i) {
    const ProblemOperand& output = problem().operands[i];
    const bool takes_offsets = (offset_outputs_ >> i & 1) != 0;
    const i64 count = takes_offsets ? groups_ + 1 : problem().length;
    TotalRows converted(count, size_of(output.dtype));
    convert_elements(conversion_loop(DType::i64, output.dtype),
                     sorted.data() + (takes_offsets ? 2 * problem().length : 0), converted.data(),
                     count);
    host::scatter(bit_cast<std::byte*>(output.address()), converted.data(), {output.strides[0], 0},
                  {count, 1}, size_of(output.dtype));
  }
}

std::string SortWork::summary() const {
  return text_of("a stable sort of {} into {}", counted(problem().length, "key"),
                 counted(groups_, "group"));
}

std::string SortWork::explain_threads() const {
  return text_of("{} of {}, in {}", counted(digits_, "digit"), counted(digit_bits_, "bit"),
                 counted(blocks(), "block"));
}

}  // namespace weft::detail
