#pragma once

#include <memory>
#include <string_view>

#include "weft/launch.hpp"
#include "weft/operands.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/stream.hpp"

namespace weft {
namespace detail {
struct SourceFunction;
struct UserSource;
}  // namespace detail

/// An elementwise function in source text, compiled at first use. Safe to share between threads.
class JitMap {
 public:
  /// `entry` names a function template on `T` in `source`. It returns its output, or assigns its
  /// outputs to trailing references.
  JitMap(std::string_view entry, std::string_view source);

  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                  const Options& options = {}) const;

  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                 const Options& options = {}) const;

  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
            const Options& options = {}) const;

 private:
  friend struct detail::Internal;

  explicit JitMap(std::shared_ptr<const detail::UserSource> source);

  std::shared_ptr<detail::SourceFunction> function_;
};

}  // namespace weft
