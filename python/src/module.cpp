// weft._core. Its public face is the package around it.
#include "backends/installed_file.hpp"
#include "core/dtype_names.hpp"
#include "python/src/arguments.hpp"
#include "weft/cache.hpp"
#include "weft/version.hpp"

namespace weft::detail::python {
namespace {

/// A compiler's log, or an excerpt of the user's source, may not be UTF-8.
nb::object python_text(const std::string& text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.c_str(), std::ssize(text), "replace"));
}

template <class... Texts>
void raise_error(const char* name, const Texts&... texts) {
  const nb::object type = nb::module_::import_("weft._errors").attr(name);
  PyErr_SetObject(type.ptr(), type(python_text(texts)...).ptr());
}

void translate_errors(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const NoDerivativeError& error) {
    raise_error("GradientError", error.what());
  } catch (const ArgumentError& error) {
    raise_error("ArgumentError", error.what());
  } catch (const CompileError& error) {
    raise_error("CompileError", error.what(), error.log());
  } catch (const BackendError& error) {
    raise_error("BackendError", error.what());
  }
}

Target target_of(nb::handle given) {
  if (nb::isinstance<nb::str>(given)) {
    return Target::parse(nb::cast<std::string_view>(given));
  }
  if (Framework::of(given) == nullptr) {
    refuse("target", "it takes an architecture's name or an array");
  }
  return Arguments("target", nb::make_tuple(given)).device().target();
}

int warm_up_from_python(const nb::bytes& folder, i64 first, i64 last,
                        const nb::callable& plan_for) {
  const std::string path(folder.c_str(), folder.size());
  const nb::gil_scoped_release released;
  return warm_up(path, first, last, [&](i64 extent) {
    const nb::gil_scoped_acquire acquired;
    const nb::object plan = plan_for(extent);
    if (!nb::isinstance<Plan>(plan)) {
      refuse("warm_up", "plan_for must return what a function's plan() gives");
    }
    return nb::cast<Plan>(plan);
  });
}

void bind_module(nb::module_& module) {
  nb::register_exception_translator(translate_errors);
  module.attr("version") = version();
  module.attr("backend") = backend();

  std::vector<std::string> roots;
  const nb::object encode = nb::module_::import_("os").attr("fsencode");
  for (const nb::handle root : nb::module_::import_("sys").attr("path")) {
    // An empty entry is the current folder, where pip installs nothing.
    if (nb::isinstance<nb::str>(root) && nb::len(root) != 0) {
      roots.emplace_back(nb::bytes(encode(root)).c_str());
    }
  }
  set_package_roots(std::move(roots));

  nb::enum_<DType> dtypes(module, "DType");
  const nb::dict standard_names;
  for (int code = 0; code < dtype_count; ++code) {
    const auto dtype = static_cast<DType>(code);
    dtypes.value(std::string(name_of(dtype)).c_str(), dtype);
    standard_names[nb::cast(dtype)] = info_of(dtype).standard_name;
  }
  module.attr("standard_names") = standard_names;
  nb::class_<Target>(module, "Target")
      .def_ro("architecture", &Target::architecture)
      .def_ro("native_e4m3", &Target::native_e4m3)
      .def_ro("native_e5m2", &Target::native_e5m2);
  module.def("target", target_of);
  nb::class_<View>(module, "Placeholder")
      .def("__init__", [](View* made, DType dtype, const std::vector<i64>& shape) {
        new (made) View(View::placeholder(dtype, shape));
      });
  nb::class_<CacheCounters>(module, "CacheCounters")
      .def_ro("compiles", &CacheCounters::compiles)
      .def_ro("memory_hits", &CacheCounters::memory_hits)
      .def_ro("disk_hits", &CacheCounters::disk_hits);
  module.def("cache_counters", &cache_counters);
  module.def("warm_up", warm_up_from_python);

  bind_values(module);
  bind_functions(module);
}

}  // namespace
}  // namespace weft::detail::python

// NOLINTNEXTLINE(performance-unnecessary-value-param)
NB_MODULE(_core, module) {
  // Frameworks keep functions in their own registries past the interpreter's end.
  nanobind::set_leak_warnings(false);
  weft::detail::python::bind_module(module);
}
