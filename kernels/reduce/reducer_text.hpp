// A reducer's source text, which is the user's or names a built-in one.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "core/problem.hpp"
#include "jit/user_source.hpp"
#include "kernels/reduce/built_in_reducers.hpp"

namespace weft::detail {

struct ReducerText {
  explicit ReducerText(std::shared_ptr<const UserSource> source);
  explicit ReducerText(std::string_view built_in);

  /// As `choose_promoted_type`. A built-in reducer's follows from its tensor alone.
  DType promoted_for(const Problem& problem, std::optional<DType> requested) const;

  /// The struct to compile for a call, once what is known without a compiler has been checked.
  std::string type_for(const Problem& problem, DType compute_type) const;

  std::shared_ptr<const UserSource> user;
  /// Errs on the side of true, since operands are planned before the text is compiled.
  bool may_take_index;

 private:
  const BuiltInReducer* built_in_ = nullptr;
};

}  // namespace weft::detail
