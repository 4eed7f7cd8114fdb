# The module weft._core. pip builds it, through pyproject.toml.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
             ${SKBUILD_SABI_COMPONENT})
# pyproject.toml has the oldest version. Naming it here would refuse a later major one.
find_package(nanobind CONFIG REQUIRED)

# nanobind can use the stable ABI from Python 3.12 on.
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE
  src/arguments.cpp src/framework.cpp src/function.cpp src/fused.cpp src/kinds.cpp src/module.cpp
  src/compute_type.cpp src/values.cpp)
target_link_libraries(_core PRIVATE weft::weft weft_internals)
set_target_properties(_core PROPERTIES UNITY_BUILD ON INSTALL_RPATH "$ORIGIN/${CMAKE_INSTALL_LIBDIR}")
weft_enable_warnings(_core)
install(TARGETS _core DESTINATION .)

# With DT_RUNPATH, the loader would ignore the interpreter's own path and take the system's C++
# library. That is too old for a conda environment's PyTorch, if it is imported afterwards.
foreach(target IN ITEMS _core weft)
  target_link_options(${target} PRIVATE LINKER:--disable-new-dtags)
endforeach()
