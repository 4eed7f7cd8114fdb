#pragma once

#include <memory>
#include <string_view>

#include "weft/axes.hpp"
#include "weft/launch.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/result_type.hpp"
#include "weft/stream.hpp"

namespace weft {
namespace detail {
class JitReducer;
}  // namespace detail

/// A reducer in source text, compiled at first use. Safe to share between threads.
class JitReduce {
 public:
  /// `entry` names a struct in `source`, which may be a template on `T`.
  JitReduce(std::string_view entry, std::string_view source);

  /// Takes a built-in reducer: "sum", "product", "mean", "min", "max", "argmin", "argmax", "any",
  /// "all", "var_mean", "norm" or "logsumexp". "var_mean" may take its correction as a second
  /// input.
  explicit JitReduce(std::string_view built_in);

  /// Queues the work on `stream`, and compiles first if it must. A call that throws writes nothing.
  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                  const Axes& axes, const Options& options = {}) const;

  /// Checks, plans, compiles and loads now, so that each run only launches.
  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                 const Axes& axes, const Options& options = {}) const;

  /// Tells what the call would do on `target`. It needs no device, and its operands no memory.
  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs, const Axes& axes,
            const Options& options = {}) const;

  /// Returns the type of each result, as `JitMap::results` does. A built-in reducer ignores
  /// `outputs`.
  std::vector<ResultType> results(const Device& device, const Inputs& inputs, const Axes& axes,
                                  KeepDims keep = {}, int outputs = 1,
                                  const Options& options = {}) const;

 private:
  std::shared_ptr<const detail::JitReducer> function_;
};

}  // namespace weft
