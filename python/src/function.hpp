// A JitMap, a JitReduce or a Fusion, as Python calls it.
#pragma once

#include "api/fusion_outline.hpp"
#include "python/src/last_results.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"
#include "weft/result_type.hpp"

namespace weft::detail::python {

using DTypes = std::optional<std::vector<DType>>;

/// What a call has beside its operands.
struct Request {
  /// Only a JitReduce or a JitScan reads these two.
  Axes axes;
  bool keeps_dims;
  /// Of the new results: one for all, or one for each.
  DTypes dtypes;
  Options options;
  /// The call will not run, so source that does not compile is no error yet.
  bool is_plan;
};

class Function;

struct Saving {
  /// Gives the statistics after the call's own results.
  const Function* function;
  /// Has a bit for each input that the backward reads.
  u32 inputs;
  u32 statistics;
};

class Function {
 public:
  Function(std::string_view name, const Options& options) : name_(name), options_(options) {}
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  const std::string& name() const { return name_; }
  LastResults& last_results() const { return last_results_; }
  virtual bool reduces() const { return false; }
  /// Returns the function of the gradients, which lasts as long as this one, or null if there is
  /// none. A call of this one has so many `inputs`, and `wanted` has a bit for some of them. With
  /// `statistics`, it takes those of the function that `saving` gave for them.
  virtual const Function* backward(int /*inputs*/, u32 /*wanted*/, u32 /*statistics*/) const {
    return nullptr;
  }
  virtual bool has_backward() const { return false; }
  /// Says how to make a call whose backward will be wanted. It is called with the GIL.
  virtual Saving saving(const Inputs& /*inputs*/, u32 /*wanted*/, bool /*may_add_results*/) const {
    return {this, 0, 0};
  }
  /// For a backward function, says for each input of the forward one whether its gradient is
  /// wanted.
  virtual const std::vector<bool>* wanted_gradients() const { return nullptr; }
  virtual const Options& options_for(const Inputs& /*inputs*/) const { return options_; }

  // These are called without the GIL, since they may wait for a compile or for another thread's
  // trace.

  /// `call` has no outputs, and any lists in it have been broadcast. The request's `dtypes` may
  /// widen its compute type.
  virtual std::vector<ResultType> results(const Call& call, const Device& device,
                                          Request& request) const = 0;
  virtual void run(const Stream& stream, const Arguments& given, const Request& request) const = 0;
  virtual Plan plan(const Target& target, const Arguments& given, const Request& request) const = 0;
  virtual i64 draws(const Inputs& /*inputs*/) const { return 0; }
  /// Source text has one node, whose kind is "map", "reduce" or "scan".
  virtual Outline outline(const Inputs& inputs) const = 0;

 private:
  std::string name_;
  Options options_;
  mutable LastResults last_results_;
};

/// The caller keeps `trace` alive: a reference from here would hide cycles from the collector.
std::unique_ptr<Function> make_fused_function(std::string_view name, nb::handle trace,
                                              const Options& options);

/// Adds the functions that make each kind.
void bind_kinds(nb::module_& module);

}  // namespace weft::detail::python
