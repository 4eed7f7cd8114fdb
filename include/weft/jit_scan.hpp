#pragma once

#include "weft/jit_reduce.hpp"

namespace weft {
namespace detail {
class ReducerLines;
}  // namespace detail

/// A scan by a reducer in source text, compiled at first use. Safe to share between threads.
class JitScan {
 public:
  /// `entry` names a struct in `source`, which may be a template on `T`.
  JitScan(std::string_view entry, std::string_view source);

  /// Takes a built-in reducer, by any name that JitReduce takes.
  explicit JitScan(std::string_view built_in);

  /// Queues the work on `stream`, and compiles first if it must. A call that throws writes nothing.
  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs, ScanAxis axis,
                  const Options& options = {}) const;

  /// Checks, plans, compiles and loads now, so that each run only launches.
  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs, ScanAxis axis,
                 const Options& options = {}) const;

  /// Tells what the call would do on `target`. It needs no device, and its operands no memory.
  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs, ScanAxis axis,
            const Options& options = {}) const;

  /// Returns the type of each result, as `JitReduce::results` does.
  std::vector<ResultType> results(const Device& device, const Inputs& inputs, int outputs = 1,
                                  const Options& options = {}) const;

 private:
  std::shared_ptr<const detail::ReducerLines> function_;
};

}  // namespace weft
