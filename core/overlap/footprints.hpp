// Checks the memory of operands that have shapes of their own: a fusion's, and indexed ones.
#pragma once

#include "core/overlap/overlap.hpp"
#include "weft/options.hpp"

namespace weft::detail {

/// For each input, the output that has exactly its elements, or -1.
using Overwrites = InlineVector<int, max_operands>;

/// Identifies a view in an error message.
struct ViewName {
  Use use;
  int position;
  int set = -1;
};

/// One view, with its axes sorted by stride, which makes the overlap test quickest.
class ViewFootprint {
 public:
  /// Makes the checks of `check_tensor`.
  ViewFootprint(const Call& call, const View& view, ViewName name);

  const ProblemOperand& operand() const { return operand_; }
  Footprint footprint() const { return {operand_, {extents_.data(), rank_}}; }

 private:
  ProblemOperand operand_{};
  Strides extents_;
  std::size_t rank_ = 0;
};

bool has_same_elements(const View& a, const View& b);

/// The footprints of all of a call's tensors and selectors, but not of its lists.
class Footprints {
 public:
  explicit Footprints(const Call& call);

  Overwrites check_overlap() const;

 private:
  void add(const Operand& given, ViewName name);
  template <class Visitor>
  void for_each_selector(Visitor visit) const;

  const Call& call_;
  /// The outputs come first.
  InlineVector<ViewFootprint, max_operands> tensors_;
};

}  // namespace weft::detail
