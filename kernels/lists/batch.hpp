// Sets that are each one row with the same strides and accesses, and so can share launches.
#pragma once

#include <functional>
#include <vector>

#include "kernels/common/arguments.hpp"
#include "kernels/common/choices.hpp"

namespace weft::detail {

class Batch {
 public:
  Batch(const Problem& row, const Forced& forced);

  bool has_strides_of(const Problem& row) const;
  void add(const Problem& row);

  int sets() const { return static_cast<int>(set_elements_.size()); }
  i64 elements() const { return elements_; }

  /// Returns the blocks that `write` gives each set.
  std::vector<i64> blocks_of_sets(const std::function<i64(i64)>& blocks_for) const;

  /// `common` is written for one row. Each launch has that, and a table of as many rows as fit in
  /// `argument_bytes`. `blocks_for` is given a row's elements.
  std::vector<StoredLaunch> write(const KernelLaunch& common, int argument_bytes,
                                  const std::function<i64(i64)>& blocks_for) const;

 private:
  std::size_t row_words() const { return 1 + strides_.size(); }
  /// For each operand, the first that has its address in every row, or -1 if that never changes.
  std::vector<int> find_leaders() const;

  std::vector<i64> strides_;
  /// A longer row is several in the table, so that its offsets fit 32 bits.
  i64 longest_row_;
  u32 most_rows_;
  /// For each row its elements, then each operand's address.
  std::vector<u64> rows_;
  std::vector<i64> set_elements_;
  i64 elements_ = 0;
};

}  // namespace weft::detail
