#include "python/src/function.hpp"

#include "core/lists/operand_sets.hpp"

namespace weft::detail::python {
namespace {

void replace_dtypes(std::string_view call, const std::vector<DType>& dtypes,
                    std::vector<Result>& results) {
  if (dtypes.size() != 1 && dtypes.size() != results.size()) {
    refuse(call, "dtype= has {}, but the call gives {}", counted(std::ssize(dtypes), "dtype"),
           counted(std::ssize(results), "result"));
  }
  for (std::size_t i = 0; i < results.size(); ++i) {
    results[i].dtype = dtypes[dtypes.size() == 1 ? 0 : i];
  }
}

std::vector<Result> results_of(const Function& function, const Inputs& inputs, const Device& device,
                               Request& request) {
  const nb::gil_scoped_release released;
  std::vector<Result> results;
  with_whole_inputs(function.name(), inputs, [&](const Call& whole) {
    for (const auto& [dtype, shape] : function.results(whole, device, request)) {
      // A result that has the shape of the call's lists is a list too.
      const auto* list =
          std::ranges::find_if(whole.inputs, [&, &own = shape](const Operand& input) {
            return role_of(input) == Role::list && input.view().shape() == own;
          });
      const bool is_list = list != whole.inputs.end() && !function.reduces();
      results.push_back({dtype, shape, is_list ? shapes_of_sets(*list) : std::nullopt});
    }
  });
  if (request.dtypes) {
    replace_dtypes(function.name(), *request.dtypes, results);
  }
  return results;
}

LastResults::Results recalled_results(const Function& function, const Arguments& given,
                                      Request& request) {
  const auto find = [&] {
    return std::make_shared<const std::vector<Result>>(
        results_of(function, given.inputs(), given.device(), request));
  };
  if (request.dtypes || request.is_plan || !request.axes.is_all || request.keeps_dims) {
    return find();
  }
  LastResults::Results results = function.last_results().find(given.inputs(), given.device());
  if (results == nullptr) {
    results = find();
    function.last_results().keep(given.inputs(), given.device(), results);
  }
  return results;
}

/// Returns the arrays in `outputs`, or null if they had to be made.
nb::object add_outputs(const Function& function, Arguments& given, nb::handle outputs,
                       Request& request) {
  if (const std::vector<bool>* wanted = function.wanted_gradients()) {
    given.make_gradients(*wanted);
    return {};
  }
  if (outputs.is_none()) {
    given.make_outputs(*recalled_results(function, given, request));
    return {};
  }
  if (request.dtypes) {
    refuse(function.name(), "dtype= is for new results, but out= was given");
  }
  return given.take_outputs(outputs);
}

/// Takes None for all axes, a list of them, or a `segments` or a `_ScanAxis` of weft/_operands.py.
Axes axes_of_call(const Function& function, nb::handle named, Arguments& given) {
  const bool is_list = nb::isinstance<nb::list>(named) || nb::isinstance<nb::tuple>(named);
  AxisNumbers numbers;
  if (!named.is_none() &&
      !nb::try_cast(is_list ? nb::borrow(named) : nb::make_tuple(named.attr("axis")), numbers)) {
    refuse(function.name(), "an axis is no integer, or is out of range");
  }
  Axes axes = axes_in(numbers);
  if (named.is_none() || is_list) {
    return axes;
  }
  if (nb::hasattr(named, "offsets")) {
    axes.offsets = segments(0, given.offsets_of(named)).offsets;
  } else {
    axes.is_exclusive = nb::cast<bool>(named.attr("exclusive"));
    axes.is_reversed = nb::cast<bool>(named.attr("reverse"));
  }
  return axes;
}

nb::object call_on_memory(const Function& function, const nb::tuple& inputs, nb::handle outputs,
                          const DTypes& dtypes, nb::handle axes, bool keeps_dims) {
  Arguments given(function.name(), inputs);
  const u32 wanted = outputs.is_none() && function.has_backward() ? given.take_gradients() : 0;
  const Saving saving =
      wanted == 0 ? Saving{&function, 0, 0} : function.saving(given.inputs(), wanted, !dtypes);
  Request request{axes_of_call(function, axes, given), keeps_dims, dtypes,
                  function.options_for(given.inputs()), false};
  const nb::object taken = add_outputs(*saving.function, given, outputs, request);
  const auto work = [&](const Stream& stream) { saving.function->run(stream, given, request); };
  given.run(std::cref(work));
  nb::object results =
      taken.is_valid() ? taken : given.made_outputs(function.wanted_gradients() != nullptr);
  if (wanted == 0) {
    return results;
  }
  return given.gradient_recorder()(nb::find(function), inputs, results, wanted, saving.inputs,
                                   saving.statistics);
}

/// A framework gets a second look at operands that are refused, such as tensors that are being
/// traced. Looking for those first would slow every call.
nb::object call_function(const Function& function, const nb::tuple& inputs, nb::handle outputs,
                         const DTypes& dtypes, nb::handle axes, bool keeps_dims) {
  try {
    return call_on_memory(function, inputs, outputs, dtypes, axes, keeps_dims);
  } catch (const ArgumentError&) {
    nb::object results =
        nb::module_::import_("weft._frameworks")
            .attr("call_otherwise")(nb::find(function), inputs, outputs, dtypes, axes, keeps_dims);
    if (results.is(nb::not_implemented())) {
      throw;
    }
    return results;
  }
}

/// Returns each result's dtype, its arrays' shapes, and whether it is a list. `gpu` is -1 for the
/// CPU.
nb::list describe_results(const Function& function, const nb::tuple& inputs, DTypes dtypes,
                          nb::handle axes, bool keeps_dims, int gpu) {
  Arguments given(function.name(), inputs);
  Request request{axes_of_call(function, axes, given), keeps_dims, std::move(dtypes),
                  function.options_for(given.inputs()), false};
  nb::list described;
  for (const auto& [dtype, shape, sets] :
       results_of(function, given.inputs(), gpu < 0 ? Device::host() : Device::gpu(gpu), request)) {
    nb::list shapes;
    for (const Dims& own : sets.value_or(std::vector<Dims>{shape})) {
      shapes.append(std::vector<i64>(own.begin(), own.end()));
    }
    described.append(nb::make_tuple(dtype, shapes, sets.has_value()));
  }
  return described;
}

/// Returns a tuple of the Saving's members.
nb::tuple describe_saving(const Function& function, const nb::tuple& inputs, u32 wanted,
                          bool may_add_results) {
  const Arguments given(function.name(), inputs);
  const Saving saving = function.saving(given.inputs(), wanted, may_add_results);
  // A function that kept itself alive would never be dropped.
  nb::object own =
      saving.function == &function
          ? nb::find(function)
          : nb::cast(saving.function, nb::rv_policy::reference_internal, nb::find(function));
  return nb::make_tuple(std::move(own), saving.inputs, saving.statistics);
}

/// Returns a tuple of each node's members, the outputs' nodes, and the options.
nb::tuple describe_outline(const Function& function, const nb::tuple& inputs) {
  const Arguments given(function.name(), inputs);
  const Options& options = function.options_for(given.inputs());
  const Outline outline = [&] {
    const nb::gil_scoped_release released;
    return function.outline(given.inputs());
  }();
  nb::list nodes;
  for (const OutlineNode& node : outline.nodes) {
    nodes.append(nb::make_tuple(node.kind, node.name, node.dtype, node.operands, node.attributes));
  }
  return nb::make_tuple(nodes, outline.outputs,
                        nb::make_tuple(options.compute_type, options.fast_math,
                                       options.batch_invariant, options.dependent_launch));
}

Plan plan_function(const Function& function, const nb::tuple& inputs, nb::handle outputs,
                   DTypes dtypes, nb::handle axes, bool keeps_dims,
                   std::optional<std::string_view> target) {
  Arguments given(function.name(), inputs);
  Request request{axes_of_call(function, axes, given), keeps_dims, std::move(dtypes),
                  function.options_for(given.inputs()), true};
  add_outputs(function, given, outputs, request);
  const nb::gil_scoped_release released;
  return function.plan(target ? Target::parse(*target) : given.device().target(), given, request);
}

i64 count_draws(const Function& function, const nb::tuple& inputs) {
  const Arguments given(function.name(), inputs);
  const nb::gil_scoped_release released;
  return function.draws(given.inputs());
}

}  // namespace

void bind_functions(nb::module_& module) {
  const auto optional = nb::arg().none();
  nb::class_<Plan>(module, "Plan")
      .def("explain", &Plan::explain)
      .def("source", &Plan::source)
      .def_prop_ro("kernels", &Plan::kernels)
      .def_prop_ro("launches", &Plan::launches)
      .def_prop_ro("bytes_moved", &Plan::bytes_moved);
  nb::class_<Function>(module, "Function")
      .def("call", call_function, nb::arg(), optional, optional, optional, nb::arg())
      .def("plan", plan_function, nb::arg(), optional, optional, optional, nb::arg(), optional)
      .def("results", describe_results, nb::arg(), optional, optional, nb::arg(), nb::arg())
      .def("outline", describe_outline)
      .def("saving", describe_saving)
      .def("backward", &Function::backward, nb::rv_policy::reference_internal)
      .def_prop_ro("has_backward", &Function::has_backward)
      .def_prop_ro("wanted_gradients",
                   [](const Function& function) {
                     const std::vector<bool>* wanted = function.wanted_gradients();
                     return wanted != nullptr ? std::optional(*wanted) : std::nullopt;
                   })
      .def_prop_ro("name", &Function::name)
      .def("draws", count_draws);
  bind_kinds(module);
}

}  // namespace weft::detail::python
