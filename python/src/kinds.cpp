// The kinds of Function, each with the shapes and dtypes of its results.
#include <nanobind/stl/unique_ptr.h>

#include "core/operand_checks.hpp"
#include "core/signature.hpp"
#include "core/support/append_only_list.hpp"
#include "python/src/compute_type.hpp"
#include "weft/jit_map.hpp"
#include "weft/jit_reduce.hpp"
#include "weft/jit_scan.hpp"

namespace weft::detail::python {
namespace {

/// Asks a function for its results. A call that is only planned may have source that does not
/// compile, and then each result has the promoted type and the shape that `shape_of` gives.
template <class Ask, class Shape>
std::vector<ResultType> source_results(const Call& call, int outputs, Request& request, Ask ask,
                                       Shape shape_of) {
  const DType promoted = promoted_inputs(call, request.options);
  std::vector<ResultType> results;
  try {
    results = ask();
  } catch (const Error&) {
    if (!request.is_plan) {
      throw;
    }
    results.assign(outputs, {promoted, shape_of()});
  }
  widen_for_source(promoted, results, request);
  return results;
}

int checked_outputs(std::string_view entry, int outputs) {
  if (outputs < 1 || outputs > max_operands) {
    refuse(entry, "outputs is {}, but must be from 1 to {}", outputs, max_operands);
  }
  return outputs;
}

Outline outline_of_source(const char* kind, std::string_view entry, std::string_view source) {
  return {{{kind, text_of("{} {}", entry, source), DType::boolean, {}, {}}}, {}};
}

class MapFunction final : public Function {
 public:
  MapFunction(std::string_view entry, std::string_view source, int outputs, const Options& options)
      : Function(entry, options),
        map_(entry, source),
        outputs_(checked_outputs(entry, outputs)),
        outline_(outline_of_source("map", entry, source)) {}

  std::vector<ResultType> results(const Call& call, const Device& device,
                                  Request& request) const override {
    return source_results(
        call, outputs_, request,
        [&] { return map_.results(device, call.inputs, outputs_, request.options); },
        [&] { return broadcast_inputs(call); });
  }

  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    map_(stream, given.outputs(), given.inputs(), request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return map_.plan(target, given.outputs(), given.inputs(), request.options);
  }
  Outline outline(const Inputs& /*inputs*/) const override { return outline_; }

 private:
  JitMap map_;
  int outputs_;
  Outline outline_;
};

/// `Jit` is JitReduce or JitScan.
template <class Jit>
class ReducerFunction final : public Function {
  static constexpr bool is_scan = std::same_as<Jit, JitScan>;

 public:
  ReducerFunction(std::string_view entry, std::optional<std::string_view> source, int outputs,
                  const Options& options)
      : Function(entry, options),
        jit_(source ? Jit(entry, *source) : Jit(entry)),
        built_in_(source ? nullptr : &BuiltInReducer::named(entry)),
        outputs_(source ? checked_outputs(entry, outputs) : 1),
        outline_(outline_of_source(is_scan ? "scan" : "reduce", entry, source.value_or(""))) {}

  bool reduces() const override { return true; }

  std::vector<ResultType> results(const Call& call, const Device& device,
                                  Request& request) const override {
    const KeepDims keep = request.keeps_dims ? KeepDims::yes : KeepDims::no;
    const auto ask = [&] {
      if constexpr (is_scan) {
        return jit_.results(device, call.inputs, outputs_, request.options);
      } else {
        return jit_.results(device, call.inputs, request.axes, keep, outputs_, request.options);
      }
    };
    if (built_in_ == nullptr) {
      return source_results(call, outputs_, request, ask, [&] {
        return is_scan ? broadcast_inputs(call) : reduced_shape(call, request.axes, keep);
      });
    }
    std::vector<ResultType> types = ask();
    widen_for_built_in(*built_in_, call, request);
    return types;
  }

  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    jit_(stream, given.outputs(), given.inputs(), axes_for(request), request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return jit_.plan(target, given.outputs(), given.inputs(), axes_for(request), request.options);
  }
  Outline outline(const Inputs& /*inputs*/) const override { return outline_; }

 private:
  static decltype(auto) axes_for(const Request& request) {
    if constexpr (is_scan) {
      ScanAxis axis(request.axes.named[0]);
      axis.is_exclusive = request.axes.is_exclusive;
      axis.is_reversed = request.axes.is_reversed;
      return axis;
    } else {
      return (request.axes);
    }
  }

  Jit jit_;
  /// Is null for a user's reducer.
  const BuiltInReducer* built_in_;
  int outputs_;
  Outline outline_;
};

/// Is another Function for each signature, which Python makes from the inputs' dtypes and ranks.
class AdaptedFunction final : public Function {
 public:
  /// As with a trace, the caller keeps `adapt` alive.
  AdaptedFunction(std::string_view name, nb::handle adapt) : Function(name, {}), adapt_(adapt) {}

  const Options& options_for(const Inputs& inputs) const override {
    return adapted(inputs).options_for(inputs);
  }
  std::vector<ResultType> results(const Call& call, const Device& device,
                                  Request& request) const override {
    return adapted(call.inputs).results(call, device, request);
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    adapted(given.inputs()).run(stream, given, request);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return adapted(given.inputs()).plan(target, given, request);
  }
  Outline outline(const Inputs& inputs) const override { return adapted(inputs).outline(inputs); }

 private:
  struct Adapted {
    InputSignature signature;
    const Function* function;
    nb::object owner;
  };

  const Function& adapted(const Inputs& inputs) const {
    const InputSignature signature = signature_of(inputs);
    if (const Adapted* known =
            adapted_.find([&](const Adapted& one) { return one.signature == signature; })) {
      return *known->function;
    }
    const nb::gil_scoped_acquire acquired;
    nb::list described;
    for (const Operand& input : inputs) {
      described.append(nb::make_tuple(input.view().dtype(), input.view().rank(),
                                      role_of(input) == Role::tensor));
    }
    const nb::object made = adapt_()(described);
    return *adapted_.add({signature, nb::cast<const Function*>(made), made}).function;
  }

  nb::weakref adapt_;
  mutable AppendOnlyList<Adapted> adapted_;
};

template <class Made, class... Parameters>
std::unique_ptr<Function> make_function(Parameters... parameters) {
  return std::make_unique<Made>(parameters...);
}

}  // namespace

void bind_kinds(nb::module_& module) {
  using Text = std::string_view;
  nb::class_<Options>(module, "Options")
      .def(nb::init<>())
      .def_rw("compute_type", &Options::compute_type)
      .def_rw("fast_math", &Options::fast_math)
      .def_rw("batch_invariant", &Options::batch_invariant)
      .def_rw("dependent_launch", &Options::dependent_launch);
  module.def("jit_map", make_function<MapFunction, Text, Text, int, const Options&>);
  module.def(
      "jit_reduce",
      make_function<ReducerFunction<JitReduce>, Text, std::optional<Text>, int, const Options&>,
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def(
      "jit_scan",
      make_function<ReducerFunction<JitScan>, Text, std::optional<Text>, int, const Options&>,
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("adapted", make_function<AdaptedFunction, Text, nb::handle>);
  module.def("fusion", make_fused_function);
}

}  // namespace weft::detail::python
