#pragma once

#include <memory>
#include <string_view>

#include "weft/launch.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/result_type.hpp"
#include "weft/stream.hpp"

namespace weft {
namespace detail {
class SourceMap;
}  // namespace detail

/// An elementwise function in source text, compiled at first use. Safe to share between threads.
class JitMap {
 public:
  /// `entry` names a function template on `T` in `source`. It returns its output, or assigns its
  /// outputs to trailing references.
  JitMap(std::string_view entry, std::string_view source);

  /// Queues the work on `stream`, and compiles first if it must. A call that throws writes nothing.
  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                  const Options& options = {}) const;

  /// Checks, plans, compiles and loads now, so that each run only launches.
  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                 const Options& options = {}) const;

  /// Tells what the call would do on `target`. It needs no device, and its operands no memory.
  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
            const Options& options = {}) const;

  /// Returns the type of each of so many `outputs`: the one that the source declares, or the
  /// inputs' promoted type for `T`. Unless the declaration shows that all are `T`, this compiles
  /// for `device`.
  std::vector<ResultType> results(const Device& device, const Inputs& inputs, int outputs = 1,
                                  const Options& options = {}) const;

 private:
  std::shared_ptr<const detail::SourceMap> function_;
};

}  // namespace weft
