// A JitMap, a JitReduce or a Fusion, as Python calls it.
#pragma once

#include "python/src/arguments.hpp"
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

class Function {
 public:
  Function(std::string_view name, const Options& options) : name_(name), options_(options) {}
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  const std::string& name() const { return name_; }
  virtual bool reduces() const { return false; }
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

 private:
  std::string name_;
  Options options_;
};

/// Adds the functions that make each kind.
void bind_kinds(nb::module_& module);

}  // namespace weft::detail::python
