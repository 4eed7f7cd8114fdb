#pragma once

#include <memory>
#include <string_view>

#include "weft/axes.hpp"
#include "weft/launch.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/stream.hpp"

namespace weft {
namespace detail {
class SourceReducer;
struct UserSource;
}  // namespace detail

/// A reducer in source text, compiled at first use. Safe to share between threads.
class JitReduce {
 public:
  /// `entry` names a struct in `source`, which may be a template on `T`.
  JitReduce(std::string_view entry, std::string_view source);

  /// "sum", "product", "mean", "min", "max", "argmin", "argmax", "any", "all", "var_mean", "norm"
  /// or "logsumexp". "var_mean" may take its correction as a second input.
  explicit JitReduce(std::string_view built_in);

  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const Options& options = {}) const;

  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const Options& options = {}) const;

  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs, const Axes& axes,
            const Options& options = {}) const;

 private:
  friend struct detail::Internal;

  explicit JitReduce(std::shared_ptr<const detail::UserSource> source);

  std::shared_ptr<detail::SourceReducer> reducer_;
};

}  // namespace weft
