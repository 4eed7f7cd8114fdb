// The kinds of Function, each with the shapes and dtypes of its results.
#include <nanobind/stl/unique_ptr.h>

#include "core/operand_checks.hpp"
#include "fusion/fusion_state.hpp"
#include "fusion/graph/shapes.hpp"
#include "kernels/reduce/problem.hpp"
#include "python/src/source_results.hpp"
#include "weft/jit_map.hpp"
#include "weft/jit_reduce.hpp"

namespace weft::detail::python {
namespace {

/// A result that has the shape of a call's lists is a list too.
Result pointwise_result(const Call& call, DType dtype, const Dims& shape) {
  for (const Operand& input : call.inputs) {
    if (role_of(input) == Role::list && input.view().shape() == shape) {
      return {dtype, shape, &input};
    }
  }
  return {dtype, shape};
}

class MapFunction final : public Function {
 public:
  MapFunction(std::string_view entry, std::string_view source, int outputs, const Options& options)
      : Function(entry, options), map_(entry, source), results_(entry, source, false, outputs) {}

  std::vector<Result> results(const Call& call, const Device& device,
                              Request& request) const override {
    const Dims shape = broadcast_inputs(call);
    std::vector<Result> results;
    for (const DType dtype : results_.dtypes(call, device, request)) {
      results.push_back(pointwise_result(call, dtype, shape));
    }
    return results;
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    map_(stream, given.outputs(), given.inputs(), request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return map_.plan(target, given.outputs(), given.inputs(), request.options);
  }

 private:
  JitMap map_;
  SourceResults results_;
};

class ReduceFunction final : public Function {
 public:
  ReduceFunction(std::string_view entry, std::optional<std::string_view> source, int outputs,
                 const Options& options)
      : Function(entry, options),
        reduce_(source ? JitReduce(entry, *source) : JitReduce(entry)),
        built_in_(source ? nullptr : &BuiltInReducer::named(entry)),
        own_results_(source ? std::make_unique<SourceResults>(entry, *source, true, outputs)
                            : nullptr) {}

  std::vector<Result> results(const Call& call, const Device& device,
                              Request& request) const override {
    const Dims whole = broadcast_inputs(call);
    const u32 mask = reduced_mask(call.name, request.axes, whole);
    const Dims shape =
        request.keeps_dims ? fusion::with_ones(whole, mask) : fusion::without_axes(whole, mask);
    std::vector<Result> results;
    for (const DType dtype : own_results_ ? own_results_->dtypes(call, device, request)
                                          : built_in_dtypes(*built_in_, call, request)) {
      results.push_back({dtype, shape});
    }
    return results;
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    reduce_(stream, given.outputs(), given.inputs(), request.axes, request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return reduce_.plan(target, given.outputs(), given.inputs(), request.axes, request.options);
  }

 private:
  JitReduce reduce_;
  /// Exactly one of these is set.
  const BuiltInReducer* built_in_;
  std::unique_ptr<SourceResults> own_results_;
};

class FusedFunction final : public Function {
 public:
  /// The caller keeps `trace` alive: a reference from here would hide cycles from the collector.
  FusedFunction(std::string_view name, nb::handle trace, const Options& options)
      : Function(name, options), trace_(trace), fusion_([this](std::span<const Value> inputs) {
          const nb::gil_scoped_acquire acquired;
          return nb::cast<std::vector<Value>>(trace_()(std::vector(inputs.begin(), inputs.end())));
        }) {}

  std::vector<Result> results(const Call& call, const Device& /*device*/,
                              Request& /*request*/) const override {
    const fusion::Graph& graph = graph_for(call.inputs);
    const std::vector<Dims> shapes = fusion::infer_shapes(graph, call.inputs);
    std::vector<Result> results;
    results.reserve(graph.outputs.size());
    for (const int id : graph.outputs) {
      results.push_back(pointwise_result(call, graph.nodes[id].dtype, shapes[id]));
    }
    return results;
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    fusion_(stream, given.outputs(), given.inputs(), request.options);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return fusion_.plan(target, given.outputs(), given.inputs(), request.options);
  }
  i64 draws(const Inputs& inputs) const override { return fusion_.draws(inputs); }

 private:
  const fusion::Graph& graph_for(const Inputs& inputs) const {
    FusionState& state = Internal::state_of(fusion_);
    if (const fusion::Traced* known = state.known_trace(out(), inputs)) {
      return known->graph();
    }
    // Another thread may hold the lock for tracing while it waits for the GIL.
    const nb::gil_scoped_release released;
    return state.trace_for(out(), inputs).graph();
  }

  nb::weakref trace_;
  Fusion fusion_;
};

/// Is another Function for each signature, which Python makes from the inputs' dtypes and ranks.
class AdaptedFunction final : public Function {
 public:
  /// As with a trace, the caller keeps `adapt` alive.
  AdaptedFunction(std::string_view name, nb::handle adapt) : Function(name, {}), adapt_(adapt) {}

  const Options& options_for(const Inputs& inputs) const override {
    return adapted(inputs).options_for(inputs);
  }
  std::vector<Result> results(const Call& call, const Device& device,
                              Request& request) const override {
    return adapted(call.inputs).results(call, device, request);
  }
  void run(const Stream& stream, const Arguments& given, const Request& request) const override {
    adapted(given.inputs()).run(stream, given, request);
  }
  Plan plan(const Target& target, const Arguments& given, const Request& request) const override {
    return adapted(given.inputs()).plan(target, given, request);
  }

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
  module.def("jit_reduce",
             make_function<ReduceFunction, Text, std::optional<Text>, int, const Options&>,
             nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("adapted", make_function<AdaptedFunction, Text, nb::handle>);
  module.def("fusion", make_function<FusedFunction, Text, nb::handle, const Options&>);
}

}  // namespace weft::detail::python
