// The memory of every view in a call with lists, and the test that no output shares any of it.
#pragma once

#include <vector>

#include "core/lists/span_pairs.hpp"

namespace weft::detail {

/// Returns whether all of the view's elements are at one address.
bool repeats_one_element(const View& view);

class SetSpans {
 public:
  /// Checks each view, and refuses any overlap but that of an output with an input of its own set
  /// that has exactly its elements. The operands must outlast this.
  SetSpans(const Call& call, int sets);

  /// Returns the spans of the views that have memory, sorted by their first byte.
  const std::vector<ViewSpan>& all() const { return spans_; }
  /// Returns, for each input, the output that overwrites it in any set.
  const Overwrites& overwrites() const { return overwrites_; }

 private:
  void add_set(const Call& call, int set, OverlapTest& test);
  void add(const Call& call, const View& view, ViewName name, OverlapTest& test);
  bool is_overwritten(const Call& call, const View& input, ViewName name);

  std::vector<ViewSpan> spans_;
  Overwrites overwrites_;
};

}  // namespace weft::detail
