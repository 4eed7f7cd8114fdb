find_package(GTest REQUIRED)
include(GoogleTest)

# unit/ needs nothing, compiler/ needs a JIT's compiler, and device/ runs on each device present.
set(lambda_sources device/lambda_test.cpp device/packing_test.cpp)
if(NOT weft_backend STREQUAL "HOST")
  list(APPEND lambda_sources device/native_test.cpp)
endif()
option(WEFT_TEST_ON_SIMULATOR "Also run the device tests on simulated GPUs" OFF)
if(WEFT_TEST_ON_SIMULATOR OR NOT weft_backend STREQUAL "HOST")
  list(APPEND lambda_sources device/collective_test.cpp)
endif()

# What the tests and the fuzzer share. It does the work of a test, and so is worth optimising a little.
set(support_lambda_sources support/forms.cpp support/line_forms.cpp support/reducer_forms.cpp)
add_library(weft_test_support OBJECT)
weft_add_sources(weft_test_support
  SOURCES
    support/arena.cpp
    support/array.cpp
    support/devices.cpp
    support/plans.cpp
    support/reductions.cpp
    support/reference.cpp
  LAMBDAS ${support_lambda_sources})
target_link_libraries(weft_test_support PUBLIC weft_internals GTest::gtest)
target_compile_options(weft_test_support PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1>")

add_library(weft_test_cases OBJECT)
weft_add_sources(weft_test_cases
  SOURCES
    compiler/cache_fault_test.cpp
    compiler/cache_test.cpp
    compiler/environment_test.cpp
    compiler/targets_test.cpp
    device/accumulated_test.cpp
    device/called_source_test.cpp
    device/conversion_test.cpp
    device/copy_test.cpp
    device/every_float_test.cpp
    device/fusion_graph_test.cpp
    device/fusion_operand_test.cpp
    device/fusion_rows_test.cpp
    device/fusion_test.cpp
    device/gradient_test.cpp
    device/large_test.cpp
    device/launch_test.cpp
    device/layout_test.cpp
    device/list_test.cpp
    device/math_test.cpp
    device/merged_fusion_test.cpp
    device/ptxas_fault_test.cpp
    device/pipeline_test.cpp
    device/precision_test.cpp
    device/quantisation_test.cpp
    device/reduce_call_test.cpp
    device/reduce_layout_test.cpp
    device/reducer_test.cpp
    device/refusal_test.cpp
    device/scan_test.cpp
    device/segment_test.cpp
    device/selection_test.cpp
    device/shape_operation_test.cpp
    device/source_test.cpp
    device/tile_test.cpp
    device/top_test.cpp
    device/whole_test.cpp
    fuzz/mutation_test.cpp
    fuzz/parsers.cpp
    jiterator/jiterator_test.cpp
    support/cache_fixture.cpp
    support/random_layout.cpp
    interpreter/interpreter.cpp
    interpreter/nest.cpp
    interpreter/random_graph.cpp
    interpreter/schedule_test.cpp
    unit/arithmetic_test.cpp
    unit/dtype_test.cpp
    unit/fusion_plan_test.cpp
    unit/explain_test.cpp
    unit/header_pruning_test.cpp
    unit/interop_test.cpp
    unit/kernel_ir_test.cpp
    unit/limit_test.cpp
    unit/merge_plan_test.cpp
    unit/overlap_test.cpp
    unit/plan_test.cpp
    unit/promotion_test.cpp
    unit/reduce_plan_test.cpp
    unit/relocation_test.cpp
    unit/sweep_test.cpp
    unit/tile_plan_test.cpp
    unit/view_test.cpp
    ../benchmarks/sweeps/layouts/random_layouts.cpp
    ../benchmarks/sweeps/layouts/sectors.cpp
  LAMBDAS ${lambda_sources})
target_link_libraries(weft_test_cases PUBLIC weft_internals GTest::gtest_main OpenMP::OpenMP_CXX)
set_property(SOURCE support/devices.cpp PROPERTY COMPILE_DEFINITIONS
             "WEFT_TEST_CACHE=\"${CMAKE_CURRENT_BINARY_DIR}/cache\"")
find_path(WEFT_INTEROP_INCLUDE_DIR NAMES dlpack/dlpack.h experimental/mdspan
          DOC "Where the tests find DLPack and the reference mdspan")
if(WEFT_INTEROP_INCLUDE_DIR)
  set_property(SOURCE unit/interop_test.cpp PROPERTY COMPILE_OPTIONS
               "-idirafter${WEFT_INTEROP_INCLUDE_DIR}")
endif()
add_executable(weft_tests)
target_link_libraries(weft_tests PRIVATE weft_test_cases weft_test_support)

add_subdirectory(differential)

if(WEFT_TEST_ON_SIMULATOR)
  include(simulator/Simulator.cmake)
endif()
if(weft_backend STREQUAL "CUDA")
  weft_add_sources(weft_tests SOURCES device/green_context_test.cpp)
  target_include_directories(weft_tests SYSTEM PRIVATE ${weft_headers})
  set_property(SOURCE device/green_context_test.cpp PROPERTY COMPILE_OPTIONS -O0)
  include(hip_on_nvidia/HipOnNvidia.cmake)
endif()

if(weft_backend STREQUAL "HOST")
  set(no_gpu_reason "WEFT_BACKEND=HOST")
else()
  set(no_gpu_reason "driver")
endif()
set_property(SOURCE compiler/environment_test.cpp PROPERTY COMPILE_DEFINITIONS
             "WEFT_NO_GPU_REASON=\"${no_gpu_reason}\"")
# The tests' own code is not what is measured, and optimising it would double the build. Only the
# helpers, which do the work, are worth a little.
get_target_property(test_sources weft_test_cases SOURCES)
foreach(source IN LISTS test_sources)
  if(NOT source MATCHES "_test.cpp$")
    set_property(SOURCE "${source}" APPEND PROPERTY COMPILE_OPTIONS "$<$<COMPILE_LANGUAGE:CXX>:-O1>")
  endif()
  if(NOT source MATCHES "_test.cpp$" OR source IN_LIST lambda_sources OR source MATCHES "simulator/")
    set_property(SOURCE "${source}" PROPERTY SKIP_PRECOMPILE_HEADERS ON)
  endif()
endforeach()
target_compile_options(weft_test_cases PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O0>")
# Once HIP is enabled, CMake writes precompiled headers for clang, whatever the C++ compiler is.
if(NOT weft_backend STREQUAL "HIP")
  target_precompile_headers(weft_test_cases PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${CMAKE_CURRENT_SOURCE_DIR}/support/common.hpp>")
endif()
set(discovery DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES)
gtest_discover_tests(weft_tests ${discovery} TEST_FILTER "-*Jiterator*")
gtest_discover_tests(weft_tests ${discovery} TEST_FILTER "*Jiterator*"
                     PROPERTIES FIXTURES_REQUIRED jiterator_cases COST 100)

if(weft_backend STREQUAL "HIP")
  add_subdirectory(hip_double)
endif()

add_executable(weft_stress)
weft_add_sources(weft_stress SOURCES stress/stress_test.cpp support/devices.cpp)
target_link_libraries(weft_stress PRIVATE weft_internals GTest::gtest_main)
gtest_discover_tests(weft_stress ${discovery})

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(weft_fuzz)
  weft_add_sources(weft_fuzz SOURCES fuzz/guided.cpp fuzz/parsers.cpp)
  target_link_libraries(weft_fuzz PRIVATE weft_internals -fsanitize=fuzzer)
endif()

add_executable(weft_fork_first)
weft_add_sources(weft_fork_first SOURCES compiler/fork_first.cpp)
add_test(NAME Processes.NothingStartsTheDriverBeforeAFork COMMAND weft_fork_first)

# The compiler must give the `wanted` message for that mistake, and nothing that is `unwanted`.
function(add_mistake_test name macro wanted unwanted)
  add_test(NAME ${name}
           COMMAND "${CMAKE_CXX_COMPILER}" -std=c++20 -fsyntax-only -D${macro}
                   "-I${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_SOURCE_DIR}/compiler/mistakes.cpp" ${ARGN})
  set_tests_properties(${name} PROPERTIES PASS_REGULAR_EXPRESSION "${wanted}"
                                          FAIL_REGULAR_EXPRESSION "${unwanted}")
endfunction()

add_mistake_test(Reducers.AMissingMemberStopsTheBuild WEFT_LEAVE_OUT_COMBINE
                 "the reducer has no member combine" "error:.*error:" -Wfatal-errors)
add_mistake_test(Mistakes.AVectorOfNumbersIsNoOperand WEFT_PASS_A_VECTOR
                 "Write weft::View" "error:.*error:")
add_mistake_test(Mistakes.AFusionsBodyGivesOnlyItsOwnError WEFT_MISSPELL_IN_A_FUSION
                 "misspelt" "error:.*error:.*error:")
add_mistake_test(Mistakes.AFusionTakesValues WEFT_TAKE_A_FLOAT_IN_A_FUSION
                 "function takes Values" "error:.*error:")

add_test(NAME Package.TheBackendSuitsTheGpu
         COMMAND "${CMAKE_COMMAND}" "-DGENERATOR=${CMAKE_GENERATOR}"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/package/backend_choice.cmake")

add_test(NAME Package.Cxx17GetsOneError
         COMMAND "${CMAKE_CXX_COMPILER}" -std=c++17 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include"
                 -x c++ "${PROJECT_SOURCE_DIR}/include/weft/weft.hpp")
set_tests_properties(Package.Cxx17GetsOneError PROPERTIES
                     PASS_REGULAR_EXPRESSION "weft needs C\\+\\+20"
                     FAIL_REGULAR_EXPRESSION "error:.*error:")

add_test(NAME Docs.TheSamplesCompile
         COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/docs/compile_samples.cmake")

add_library(weft_prelude_lint OBJECT)
weft_add_sources(weft_prelude_lint SOURCES compiler/prelude_lint.cpp)

find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME Jiterator.ExportCases
           COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/jiterator/export_cases.py" .)
  set_tests_properties(Jiterator.ExportCases PROPERTIES FIXTURES_SETUP jiterator_cases
                                                        SKIP_RETURN_CODE 77)
endif()

if(NOT WEFT_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

function(add_package_test name format lambdas)
  set(options "-G${CMAKE_GENERATOR}")
  foreach(variable IN ITEMS CMAKE_CXX_COMPILER CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS ${ARGN})
    string(REPLACE ";" "\\;" value "${${variable}}")
    if(value)
      string(APPEND options ";-D${variable}=${value}")
    endif()
  endforeach()
  # In a GPU build, the examples need the GPU compiler that only the test with lambdas has.
  set(examples OFF)
  if(lambdas OR weft_backend STREQUAL "HOST")
    set(examples ${WEFT_BUILD_EXAMPLES})
  endif()
  add_test(NAME Package.${name}
           COMMAND "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}" -DLAMBDAS=${lambdas}
                   -DEXAMPLES=${examples} -DFORMAT=${format} "-DOPTIONS=${options}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/package/from_package.cmake")
  # Installing writes a manifest in the build folder.
  set_tests_properties(Package.${name} PROPERTIES RESOURCE_LOCK install COST 50)
endfunction()

find_program(WEFT_DPKG_DEB dpkg-deb)
if(WEFT_DPKG_DEB)
  add_package_test(SourceTextNeedsNoGpuCompiler DEB OFF)
else()
  add_package_test(SourceTextNeedsNoGpuCompiler TGZ OFF)
endif()
if(NOT weft_backend STREQUAL "HOST")
  add_package_test(LambdasInEitherLinkOrder TGZ ON CMAKE_${weft_backend}_COMPILER
                   CMAKE_${weft_backend}_ARCHITECTURES CMAKE_${weft_backend}_FLAGS
                   CMAKE_HIP_COMPILER_ROCM_ROOT)
endif()
