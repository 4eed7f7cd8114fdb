#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <tuple>
#include <vector>

#include "weft/error.hpp"
#include "weft/launch.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/result_type.hpp"
#include "weft/value_functions.hpp"

namespace weft {
namespace detail {

namespace fusion {
class FusionFunction;
}

struct TracedFunction {
  /// Is -1 for a function of a span.
  int arity;
  std::function<std::vector<Value>(std::span<const Value>)> call;
};

template <class Returned>
std::vector<Value> values_in(const Returned& returned) {
  if constexpr (std::convertible_to<Returned, Value>) {
    return {Value(returned)};
  } else if constexpr (RangeOf<Returned, Value>) {
    return std::vector<Value>(std::begin(returned), std::end(returned));
  } else {
    return std::apply([](const auto&... item) { return std::vector<Value>{Value(item)...}; },
                      returned);
  }
}

template <class Function, int... Position>
concept TakesValues =
    requires(const Function& function, const Value* inputs) { function(inputs[Position]...); };

/// The braces keep a generic lambda from being shown a span, which it would not survive.
template <class Function>
concept TakesSpan = requires(const Function& function, std::span<const Value> inputs) {
  function({inputs});
  function(inputs);
};

/// Tries one more Value at a time, and then a span.
template <class Function, int... Position>
TracedFunction erase_function(const Function& function, Indices<Position...> /*positions*/) {
  constexpr int count = sizeof...(Position);
  if constexpr (TakesValues<Function, Position...>) {
    return {count, [function]([[maybe_unused]] std::span<const Value> inputs) {
              return values_in(function(inputs[Position]...));
            }};
  } else if constexpr (count < max_operands) {
    return erase_function(function, IndicesUpTo<count + 1>{});
  } else if constexpr (TakesSpan<Function>) {
    return {-1, [function](std::span<const Value> inputs) { return values_in(function(inputs)); }};
  } else {
    // A function whose body has an error comes here too, and has no signature. The compiler has
    // reported that error, and must not add a false one.
    static_assert(
        !requires { std::function(function); },
        "weft: a Fusion's function takes Values, or a std::span<const Value>");
    throw ArgumentError("Fusion: its function must take Values, or a std::span<const Value>");
  }
}

}  // namespace detail

/// An expression that is traced once for each signature, and compiled at first use. Safe to share
/// between threads.
class Fusion {
 public:
  /// `function` takes Values, and returns a Value, or a tuple or range of them.
  template <class Function>
    requires(!std::same_as<Function, Fusion>)
  explicit Fusion(const Function& function) : Fusion("", function) {}
  /// The name starts its errors, and is in the names that profilers show for its kernels.
  template <class Function>
  Fusion(std::string_view name, const Function& function)
      : function_(make_function(
            name, detail::erase_function<std::decay_t<Function>>(function, detail::Indices<>{}))) {}

  /// Queues the work on `stream`, and compiles first if it must. A call that throws writes nothing.
  void operator()(const Stream& stream, const Outputs& outputs, const Inputs& inputs,
                  const Options& options = {}) const;

  /// Checks, plans, compiles and loads now, so that each run only launches.
  Launch prepare(const Device& device, const Outputs& outputs, const Inputs& inputs,
                 const Options& options = {}) const;

  /// Tells what the call would do on `target`. It needs no device, and its operands no memory.
  Plan plan(const Target& target, const Outputs& outputs, const Inputs& inputs,
            const Options& options = {}) const;

  /// Returns the dtype and the shape of each value that the function gives for these inputs.
  std::vector<ResultType> results(const Inputs& inputs) const;
  /// Returns how far a call with such inputs is to advance its generator's offset.
  std::int64_t draws(const Inputs& inputs) const;

  /// Returns the backward function. It takes this one's inputs, and then a cotangent for each
  /// output that is a real float, or else for each output. It gives a gradient for each input that
  /// is a tensor of real floats. A function of a span must be told how many `inputs` it has.
  Fusion vjp(std::optional<int> inputs = std::nullopt) const;

 private:
  friend struct detail::Internal;

  static std::shared_ptr<const detail::fusion::FusionFunction> make_function(
      std::string_view name, detail::TracedFunction function);

  std::shared_ptr<const detail::fusion::FusionFunction> function_;
};

}  // namespace weft
