#include "kernels/lists/batch.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/support/integers.hpp"
#include "weft/device/lists/table.hpp"

namespace weft::detail {

Batch::Batch(const Problem& row, const Forced& forced) : most_rows_(forced.batch_sets) {
  i64 widest = 1;
  for (const ProblemOperand& operand : row.operands) {
    widest = std::max(widest, std::abs(strides_.emplace_back(operand.strides[0])));
  }
  longest_row_ = std::min(power_of_two_below((i64{1} << 30) / widest), forced.launch_room);
}

bool Batch::has_strides_of(const Problem& row) const {
  return std::ranges::equal(strides_, row.operands, {}, {},
                            [](const ProblemOperand& operand) { return operand.strides[0]; });
}

void Batch::add(const Problem& row) {
  set_elements_.push_back(row.count);
  elements_ += row.count;
  for (i64 first = 0; first < row.count; first += longest_row_) {
    rows_.push_back(std::min(longest_row_, row.count - first));
    for (const ProblemOperand& operand : row.operands) {
      rows_.push_back(operand.address() + (first * operand.strides[0]));
    }
  }
}

std::vector<i64> Batch::blocks_of_sets(const std::function<i64(i64)>& blocks_for) const {
  std::vector<i64> blocks;
  blocks.reserve(set_elements_.size());
  for (const i64 elements : set_elements_) {
    const i64 full_rows = (elements - 1) / longest_row_;
    blocks.push_back((full_rows * blocks_for(longest_row_)) +
                     blocks_for(elements - (full_rows * longest_row_)));
  }
  return blocks;
}

std::vector<int> Batch::find_leaders() const {
  const auto in_every_row = [&](auto holds) {
    for (std::size_t row = 0; row < rows_.size(); row += row_words()) {
      if (!holds(&rows_[row + 1])) {
        return false;
      }
    }
    return true;
  };
  std::vector<int> leaders;
  for (int i = 0; i < std::ssize(strides_); ++i) {
    int leader = 0;
    while (leader < i && !in_every_row([&](const u64* row) { return row[leader] == row[i]; })) {
      ++leader;
    }
    const bool is_constant = in_every_row([&](const u64* row) { return row[i] == rows_[1 + i]; });
    leaders.push_back(is_constant ? -1 : leader);
  }
  return leaders;
}

std::vector<StoredLaunch> Batch::write(const KernelLaunch& common, int argument_bytes,
                                       const std::function<i64(i64)>& blocks_for) const {
  const std::vector<int> leaders = find_leaders();
  TableHead head{};
  head.entry_words = 1;
  for (int i = 0; i < std::ssize(leaders); ++i) {
    if (leaders[i] >= 0) {
      head.word_of[i] =
          static_cast<u8>(leaders[i] == i ? head.entry_words++ : head.word_of[leaders[i]]);
    }
  }
  const u32 capacity =
      std::min(table_words(argument_bytes, static_cast<int>(common.used_bytes)) / head.entry_words,
               most_rows_);

  std::vector<StoredLaunch> launches;
  for (std::size_t row = 0; row < rows_.size();) {
    StoredLaunch& launch =
        launches.emplace_back(StoredLaunch{common.grid, std::vector<std::byte>(argument_bytes)});
    std::byte* head_place =
        std::copy_n(common.arguments.data(), common.used_bytes, launch.arguments.data());
    std::byte* cursor = head_place + sizeof(TableHead);
    launch.grid.blocks = 0;
    head.entries = 0;
    for (u64 elements = 0; row < rows_.size() && head.entries < capacity &&
                           elements + rows_[row] <= max_launch_elements;
         row += row_words()) {
      append_argument(cursor, launch.grid.blocks | (rows_[row] << 32));
      for (int i = 0; i < std::ssize(leaders); ++i) {
        if (leaders[i] == i) {
          append_argument(cursor, rows_[row + 1 + i]);
        }
      }
      ++head.entries;
      elements += rows_[row];
      launch.grid.blocks += static_cast<u32>(blocks_for(static_cast<i64>(rows_[row])));
    }
    append_argument(head_place, head);
  }
  return launches;
}

}  // namespace weft::detail
