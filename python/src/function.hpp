// A JitMap, a JitReduce or a Fusion, as Python calls it.
#pragma once

#include "python/src/arguments.hpp"
#include "weft/options.hpp"
#include "weft/plan.hpp"

namespace weft::detail::python {

/// What a call has beside its operands. Only a JitReduce reads it.
struct Reduced {
  Axes axes;
  bool keeps_dims;
};

class Function {
 public:
  Function(std::string_view name, const Options& options) : name_(name), options_(options) {}
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  virtual ~Function() = default;

  const std::string& name() const { return name_; }
  const Options& options() const { return options_; }

  /// `call` has no outputs, and any lists in it have been broadcast.
  virtual std::vector<Result> results(const MapCall& call, const Reduced& reduced) const = 0;
  // These are called without the GIL.
  virtual void run(const Stream& stream, const Arguments& given, const Axes& axes) const = 0;
  virtual Plan plan(const Target& target, const Arguments& given, const Axes& axes) const = 0;
  virtual i64 draws(const Inputs& /*inputs*/) const { return 0; }

 private:
  std::string name_;
  Options options_;
};

/// Adds the functions that make each kind.
void bind_kinds(nb::module_& module);

}  // namespace weft::detail::python
