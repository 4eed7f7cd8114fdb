// What the files of the Python module share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/internal.hpp"
#include "core/support/errors.hpp"
#include "weft/axes.hpp"

namespace weft::detail::python {

namespace nb = nanobind;

/// None stands for all axes.
using AxisNumbers = std::optional<std::vector<std::int64_t>>;

inline Axes axes_in(const AxisNumbers& numbers) {
  return numbers ? axes(*numbers) : all_axes;
}

/// A bool, an int, a float or a complex, or a NumPy scalar.
std::optional<Operand> scalar_in(nb::handle object);

void bind_functions(nb::module_& module);
void bind_values(nb::module_& module);

}  // namespace weft::detail::python
