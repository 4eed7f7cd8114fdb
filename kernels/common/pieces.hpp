// Cuts a box of axes into as few launches as its limits allow. One is the rule.
#pragma once

#include <algorithm>

#include "core/support/integers.hpp"
#include "weft/detail/inline_vector.hpp"

namespace weft::detail {

using Extents = InlineVector<i64, max_rank>;

class Pieces {
 public:
  struct Box {
    Extents starts;
    Extents extents;
  };

  Pieces() = default;

  /// Each piece lies along the first `rank` axes and has at most `room` positions.
  Pieces(const Extents& whole, int rank, i64 room) : whole_(whole) {
    for (int axis = 0; axis < whole.size(); ++axis) {
      const i64 extent = piece_.push_back(axis < rank ? std::min(whole[axis], room / size_) : 1);
      count_ *= divide_up(whole[axis], extent);
      size_ *= extent;
    }
  }

  i64 count() const { return count_; }
  /// The positions in the first piece, which is the largest.
  i64 size() const { return size_; }

  Box operator[](i64 index) const {
    Box box;
    for (int axis = 0; axis < whole_.size(); ++axis) {
      i64 start = 0;
      if (index != 0) {
        const i64 along = divide_up(whole_[axis], piece_[axis]);
        start = index % along * piece_[axis];
        index /= along;
      }
      box.starts.push_back(start);
      box.extents.push_back(std::min(piece_[axis], whole_[axis] - start));
    }
    return box;
  }

 private:
  Extents whole_;
  Extents piece_;
  i64 count_ = 1;
  i64 size_ = 1;
};

}  // namespace weft::detail
