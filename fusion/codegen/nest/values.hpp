// Writes the positions and the scalars of one thread's work, each when it is first needed.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/support/integers.hpp"
#include "fusion/codegen/emit.hpp"
#include "fusion/codegen/nest/arguments.hpp"

namespace weft::detail::fusion {

/// What the segments of one nest share while it is written.
struct NestSource {
  /// Returns source for the offset of new room in shared memory, for a team to exchange totals. In
  /// a loop, odd and even turns have rooms of their own, so that one barrier a turn is enough.
  std::string room_for(int team, int total_bytes, bool is_in_loop);
  /// Returns the offset of so many new bytes of shared memory.
  int take_room(int bytes) {
    return std::exchange(shared_bytes,
                         shared_bytes + static_cast<int>(round_up(bytes, widest_access)));
  }

  const Target& target;
  int threads;
  LineWriter writer{};
  NestArgumentList arguments{};
  int shared_bytes = 0;
};

/// Returns source for some values of one type.
std::string lanes_of(DType type, std::span<const std::string> values);
/// Returns what a statement starts with to run only if `condition` holds. That may be empty.
std::string only_if(const std::string& condition);

/// Source for `value`s that count towards a reduction only where `condition` holds.
struct Contribution {
  /// Is empty if they always count.
  std::string condition;
  std::vector<std::string> values;
};

class ValueWriter {
 public:
  ValueWriter(NestSource& source, const ThreadWork& work, const Windows& windows);

  /// These return source for a value, having written the lines that it needs.
  std::string index(const Affine& x);
  std::string scalar(int id);
  /// Returns the tests that all of the guards are negative, without those that always hold.
  std::vector<std::string> tests(const std::vector<Affine>& guards);
  /// Returns the two arguments that locate an element: an address, and an offset from that.
  std::string location(const Stored& memory, bool is_written, const Affine& offset,
                       int access_bytes);
  /// Issues the loads before any of their values is used, so that they are all in flight at once.
  void start_loads();
  /// Asks the cache for whatever is streamed from a place that needs no load to find.
  void prefetch();

  /// Returns the name of a reducer's body, which is defined at its first use.
  std::string body_of(const Reduce& op);
  /// Writes the lines that fold contributions into the variable `total`.
  void add_to(const std::string& total, const Reduce& op, DType type,
              const std::vector<Contribution>& contributions);
  /// Returns source for the result of a reduction of `count` elements.
  std::string result_of(const std::string& total, const Reduce& op, i64 count);

 private:
  std::string define_index(const std::string& code);
  std::string atom(int id);
  std::string code_of(const Atom& own);
  std::string sum_of(const std::vector<Term>& terms);
  std::string window(int number);
  bool should_leave_cache(const Window& window) const;
  std::string code_of(const Scalar& own, int id);
  void define(int id, const std::string& code);
  void divide_together(const std::vector<int>& batch);
  std::string load(const Scalar& own, int id);
  std::string fold(const Scalar& own);
  std::string shared_position(const Fold& shared, const Reduce& op);
  /// Writes the lines that give every thread of the fold's team its whole total, in `total`.
  void share(const std::string& total, const Reduce& op, int team);
  std::vector<Contribution> contributions_to(const Fold& shared);
  /// Writes the lines that define `total` as that of this thread's own elements.
  void reduce_own(const std::string& total, const Reduce& op, const Fold& shared);
  void fold_together(std::vector<int> batch);
  /// Returns source for the result of the fold `own`, given that for its team's total.
  std::string team_result(const std::string& total, const Scalar& own);

  NestSource& source_;
  LineWriter& writer_;
  NestArgumentList& arguments_;
  const ThreadWork& work_;
  const ScalarProgram& program_;
  const Windows& windows_;
  std::vector<bool> is_scalar_written_;
  std::vector<bool> is_window_written_;
  /// For each load, its window and its place in that.
  std::map<int, std::pair<int, int>> members_;
  std::map<int, std::string> atoms_;
  std::map<std::vector<Term>, std::string> sums_;
  /// Constants that are near one another are written as literal distances from the first of them.
  /// These are those first ones, for each sum of terms and for each buffer.
  std::map<std::vector<Term>, std::map<i64, std::string>> anchors_;
  std::map<std::pair<Buffer, std::vector<Term>>, std::map<i64, std::string>> addresses_;
  std::map<Reduce, std::string> bodies_;
  /// The first scalar of each batch of divisions or of folds that has been started.
  std::set<int> started_batches_;
  /// The divisors whose reciprocals have been written.
  std::set<std::string> reciprocals_;
  /// Counts the variables that are no scalar's, so that each has a name of its own.
  int names_ = 0;
};

}  // namespace weft::detail::fusion
