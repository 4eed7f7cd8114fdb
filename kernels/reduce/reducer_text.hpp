#pragma once

#include "kernels/common/probes.hpp"
#include "kernels/reduce/built_in_reducers.hpp"
#include "weft/options.hpp"

namespace weft::detail {

/// A reducer that is compiled at run time: a built-in one, a user's text, or a fusion's stage.
class ReducerText {
 public:
  /// Operands are planned before the text is compiled, so `may_take_position` must err on the side
  /// of true.
  ReducerText(const std::shared_ptr<const UserSource>& user, bool may_take_position,
              bool has_costly_totals)
      : user_(user),
        may_take_position_(may_take_position),
        has_costly_totals_(has_costly_totals),
        results_(user, true) {}
  /// Errors in these two start with `caller`.
  static std::shared_ptr<const ReducerText> of(std::string_view caller, std::string_view entry,
                                               std::string_view source);
  static std::shared_ptr<const ReducerText> of(std::string_view caller, std::string_view built_in);

  const std::shared_ptr<const UserSource>& user() const { return user_; }
  bool may_take_position() const { return may_take_position_; }
  bool has_costly_totals() const { return has_costly_totals_; }

  /// `outputs` is the number that a user's reducer gives.
  std::vector<DType> result_dtypes(const Device& device, const Inputs& inputs, int outputs,
                                   const Options& options) const;
  /// Checks the operands' dtypes, and returns the type that `T` comes from.
  DType promoted_for(const Problem& problem, const Options& options) const;
  /// Without a compiler, a user's accumulator is taken to be one T.
  int likely_total_bytes(DType promoted) const;
  /// Names the reducer for a call with so many inputs, from the global namespace.
  std::string type_for(int inputs) const;

 private:
  std::shared_ptr<const UserSource> user_;
  bool may_take_position_;
  bool has_costly_totals_;
  const BuiltInReducer* built_in_ = nullptr;
  DeclaredResults results_;
};

}  // namespace weft::detail
