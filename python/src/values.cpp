// The operations on a Value, under their C++ names. weft/_value.py and _operations.py wrap them.
#include "api/values/derivatives.hpp"
#include "core/internal.hpp"
#include "python/src/binding.hpp"
#include "weft/quantisation.hpp"

namespace weft::detail::python {
namespace {

using Term = const Value&;

Value constant_of(nb::handle object) {
  const std::optional<Operand> scalar = scalar_in(object);
  if (!scalar) {
    refuse("Fusion",
           "an operand is of type {}, but must be a Value or a number that fits 64 bits{}",
           nb::inst_name(object).c_str(),
           nb::hasattr(object, "__dlpack__") ? "; pass arrays as inputs" : "");
  }
  return Internal::constant<Value>(*scalar);
}

KeepDims keep_dims_if(bool keeps) {
  return keeps ? KeepDims::yes : KeepDims::no;
}

// Each lambda becomes a pointer, so that those of one signature share nanobind's code.
// NOLINTBEGIN(bugprone-macro-parentheses): `symbol` is an operator.
void bind_pointwise(nb::module_& operations) {
#define WEFT_UNARY(name) operations.def(#name, +[](Term x) { return weft::name(x); });
#define WEFT_BINARY(name) operations.def(#name, +[](Term a, Term b) { return weft::name(a, b); });
#define WEFT_TERNARY(name) \
  operations.def(#name, +[](Term a, Term b, Term c) { return weft::name(a, b, c); });
#define WEFT_PREFIX(symbol) operations.def("unary " #symbol, +[](Term x) { return symbol x; });
#define WEFT_INFIX(symbol) operations.def(#symbol, +[](Term a, Term b) { return a symbol b; });
  // clang-format off
  WEFT_FOR_UNARY_VALUE_FUNCTIONS(WEFT_UNARY)
  WEFT_FOR_BINARY_VALUE_FUNCTIONS(WEFT_BINARY) WEFT_BINARY(random_bits)
  WEFT_FOR_TERNARY_VALUE_FUNCTIONS(WEFT_TERNARY) WEFT_TERNARY(clamp) WEFT_TERNARY(dropout)
  WEFT_PREFIX(-) WEFT_PREFIX(!) WEFT_PREFIX(~)
  WEFT_INFIX(==) WEFT_INFIX(!=) WEFT_INFIX(<) WEFT_INFIX(<=) WEFT_INFIX(>) WEFT_INFIX(>=)
  WEFT_INFIX(&&) WEFT_INFIX(||) WEFT_INFIX(+) WEFT_INFIX(-) WEFT_INFIX(*) WEFT_INFIX(/)
  WEFT_INFIX(&) WEFT_INFIX(|) WEFT_INFIX(^) WEFT_INFIX(<<) WEFT_INFIX(>>)
#undef WEFT_UNARY
#undef WEFT_BINARY
#undef WEFT_TERNARY
#undef WEFT_PREFIX
#undef WEFT_INFIX
}
// clang-format on
// NOLINTEND(bugprone-macro-parentheses)

void bind_reductions(nb::module_& operations) {
  const auto optional = nb::arg().none();
#define WEFT_REDUCTION(name)                                         \
  operations.def(                                                    \
      #name,                                                         \
      +[](Term x, const AxisNumbers& numbers, bool keeps) {          \
        return weft::name(x, axes_in(numbers), keep_dims_if(keeps)); \
      },                                                             \
      nb::arg(), optional, nb::arg());                               \
  operations.def(                                                    \
      "segments " #name,                                             \
      +[](Term x, int axis, Term offsets) { return weft::name(x, segments(axis, offsets)); });
  WEFT_FOR_VALUE_REDUCTIONS(WEFT_REDUCTION)
#undef WEFT_REDUCTION
  operations.def(
      "var",
      [](Term x, const AxisNumbers& numbers, double correction, bool keeps) {
        return var(x, axes_in(numbers), correction, keep_dims_if(keeps));
      },
      nb::arg(), optional, nb::arg(), nb::arg());
  operations.def("segments var", [](Term x, int axis, Term offsets, double correction) {
    return var(x, segments(axis, offsets), correction);
  });
  operations.def("softmax", &softmax);
}

ScanAxis scan_axis(i64 axis, bool is_exclusive, bool is_reversed) {
  const ScanAxis forwards = is_exclusive ? exclusive(axis) : ScanAxis(axis);
  return is_reversed ? reversed(forwards) : forwards;
}

void bind_lines(nb::module_& operations) {
  operations.def("cumsum", [](Term x, i64 axis, bool is_exclusive, bool is_reversed) {
    return cumsum(x, scan_axis(axis, is_exclusive, is_reversed));
  });
  operations.def("cumprod", [](Term x, i64 axis, bool is_exclusive, bool is_reversed) {
    return cumprod(x, scan_axis(axis, is_exclusive, is_reversed));
  });
  operations.def("scan", [](nb::handle combine, const Values& xs, i64 axis, bool is_reversed) {
    const auto call = [&](const Values& earlier, const Values& later) {
      return nb::cast<Values>(combine(earlier, later));
    };
    return scan(call, xs, scan_axis(axis, false, is_reversed));
  });
  const auto as_list = [](const std::pair<Value, Value>& pair) {
    return Values{pair.first, pair.second};
  };
  operations.def("topk", [=](Term x, Term k, int axis) { return as_list(topk(x, k, axis)); });
  operations.def("group_by",
                 [=](Term keys, Term groups) { return as_list(group_by(keys, groups)); });
}

void bind_shapes(nb::module_& operations) {
  const auto optional = nb::arg().none();
  operations.def("extent", &extent);
  operations.def("index_along", &index_along);
  operations.def("reshape", &reshape);
  operations.def("permute",
                 [](Term x, const std::vector<i64>& order) { return permute(x, order); });
  using Bound = const std::optional<Value>&;
  operations.def(
      "slice",
      [](Term x, int axis, Bound start, Bound stop, Bound step) {
        const auto bound = [](Bound given) { return given ? SliceBound(*given) : SliceBound(); };
        return slice(x, axis, bound(start), bound(stop), bound(step));
      },
      nb::arg(), nb::arg(), optional, optional, optional);
  operations.def("[]", &weft::select);
  operations.def("split", &split);
  operations.def("concatenate", &concatenate);
  operations.def("gather", &gather);
  operations.def("broadcast_to", &broadcast_to);
  operations.def("arange", &arange);
  operations.def("flip", &flip);
  operations.def("stack", &stack);
  operations.def("roll", &roll);
  operations.def("pad",
                 [](Term x, const std::vector<std::vector<Value>>& pairs, int mode, Term value) {
                   std::vector<PadWidths> widths;
                   widths.reserve(pairs.size());
                   for (const std::vector<Value>& pair : pairs) {
                     widths.push_back({pair.at(0), pair.at(1)});
                   }
                   return pad(x, widths, static_cast<PadMode>(mode), value);
                 });
}

void bind_quantisation(nb::module_& operations) {
  namespace recipes = quantisation;
  const auto as_list = [](const recipes::Quantised& both) {
    return Values{both.elements, both.scales};
  };
  const auto mode = [](bool rounds_up) {
    return rounds_up ? recipes::MxScale::rceil : recipes::MxScale::floor;
  };
  operations.def("to_mxfp8", [=](Term x, int axis, bool rounds_up, DType element) {
    return as_list(recipes::to_mxfp8(x, axis, mode(rounds_up), element));
  });
  operations.def("to_mxfp4", [=](Term x, int axis, bool rounds_up) {
    return as_list(recipes::to_mxfp4(x, axis, mode(rounds_up)));
  });
  operations.def("to_nvfp4", [=](Term x, Term scale, int axis) {
    return as_list(recipes::to_nvfp4(x, scale, axis));
  });
  operations.def("to_fp8_groups", [=](Term x, Term group, int axis, DType element) {
    return as_list(recipes::to_fp8_groups(x, group, axis, element));
  });
  operations.def("to_int4_groups", [=](Term x, Term group, int axis) {
    return as_list(recipes::to_int4_groups(x, group, axis));
  });
  operations.def("to_fp8_blocks", [=](Term x, Term side, DType element) {
    return as_list(recipes::to_fp8_blocks(x, side, element));
  });
  operations.def("nvfp4_tensor_scale", &recipes::nvfp4_tensor_scale);
  operations.def("from_mx", &recipes::from_mx);
  operations.def("from_nvfp4", &recipes::from_nvfp4);
  operations.def("from_groups", &recipes::from_groups);
  operations.def("from_blocks", &recipes::from_blocks);
  operations.def("to_128x4", &recipes::to_128x4);
  operations.def("from_128x4", &recipes::from_128x4);
}

}  // namespace

void bind_values(nb::module_& module) {
  nb::class_<Value>(module, "Value")
      .def_prop_ro("dtype", &Value::dtype)
      .def_prop_ro("rank", &Value::rank)
      .def_prop_ro("has_value", &Value::has_value);
  module.def("constant", constant_of, nb::arg().none());
  module.def("finfo", [](DType dtype) {
    const FloatInfo info = finfo(dtype);
    return nb::make_tuple(info.max, info.smallest_normal, info.epsilon);
  });

  nb::module_ operations = module.def_submodule("operations");
  bind_pointwise(operations);
  bind_reductions(operations);
  bind_lines(operations);
  bind_shapes(operations);
  bind_quantisation(operations);
  operations.def("cast", [](Term x, DType dtype, int rounding) {
    return weft::cast(x, dtype, static_cast<Rounding>(rounding));
  });
  operations.def("cast_nonsaturating",
                 [](Term x, DType dtype) { return weft::cast_nonsaturating(x, dtype); });
  operations.def("cast_stochastic", [](Term x, DType dtype, Term generator) {
    return weft::cast_stochastic(x, dtype, generator);
  });
  operations.def("bit_cast", [](Term x, DType dtype) { return weft::bit_cast(x, dtype); });
  operations.def("uniform", &uniform, nb::arg(), nb::arg(), nb::arg().none());
  operations.def("normal", &normal, nb::arg(), nb::arg(), nb::arg().none());
  using Text = std::string_view;
  operations.def("call", nb::overload_cast<Text, Text, const Values&>(&weft::call));
  operations.def("call", nb::overload_cast<Text, Text, const Values&, const Values&>(&weft::call));
  operations.def("detach", &detach);
  operations.def("with_derivatives", &with_derivatives);
}

}  // namespace weft::detail::python
