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

void make_outputs(const Function& function, Arguments& given, Request& request) {
  const Outputs unknown = out(std::nullopt);
  const Call call{function.name(), unknown, given.inputs(), false, nullptr};
  const auto sets =
      any_is_list(unknown, given.inputs()) ? std::make_unique<OperandSets>(call) : nullptr;
  const Call& whole = sets ? sets->whole() : call;
  const Device& device = given.device();
  std::vector<Result> results;
  {
    const nb::gil_scoped_release released;
    for (const auto& [dtype, shape] : function.results(whole, device, request)) {
      // A result that has the shape of the call's lists is a list too.
      const auto* list =
          std::ranges::find_if(whole.inputs, [&, &own = shape](const Operand& input) {
            return role_of(input) == Role::list && input.view().shape() == own;
          });
      results.push_back(
          {dtype, shape, list != whole.inputs.end() && !function.reduces() ? list : nullptr});
    }
  }
  if (request.dtypes) {
    replace_dtypes(function.name(), *request.dtypes, results);
  }
  given.make_outputs(results);
}

/// Returns the arrays in `outputs`, or null if they had to be made.
nb::object add_outputs(const Function& function, Arguments& given, nb::handle outputs,
                       Request& request) {
  if (outputs.is_none()) {
    make_outputs(function, given, request);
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

nb::object call_function(const Function& function, const nb::tuple& inputs, nb::handle outputs,
                         DTypes dtypes, nb::handle axes, bool keeps_dims) {
  Arguments given(function.name(), inputs);
  Request request{axes_of_call(function, axes, given), keeps_dims, std::move(dtypes),
                  function.options_for(given.inputs()), false};
  const nb::object taken = add_outputs(function, given, outputs, request);
  const auto work = [&](const Stream& stream) { function.run(stream, given, request); };
  given.run(std::cref(work));
  return taken.is_valid() ? taken : given.made_outputs();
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
      .def("draws", count_draws);
  bind_kinds(module);
}

}  // namespace weft::detail::python
