cmake_minimum_required(VERSION 3.25)
project(weft VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Maps, reductions and fused expressions over strided tensors, at memory speed")

option(WEFT_BUILD_TESTS "Build weft's tests" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_EXAMPLES "Build weft's examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_BUILD_BENCHMARKS "Build weft's benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_INSTALL "Install weft with the project" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

include(GNUInstallDirs)
include(cmake/Backend.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Programs.cmake)

# For a project that adds this folder, as find_package sets them.
if(NOT PROJECT_IS_TOP_LEVEL)
  set(weft_BACKEND ${weft_backend} CACHE INTERNAL "")
  set(weft_VERSION ${PROJECT_VERSION} CACHE INTERNAL "")
endif()

find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS include/weft/device/*.hpp)
add_custom_command(
  OUTPUT embedded_headers.cpp
  COMMAND "${CMAKE_COMMAND}" "-DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include"
          -DOUTPUT=embedded_headers.cpp -P "${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake"
  DEPENDS ${device_headers} cmake/EmbedHeaders.cmake
  VERBATIM)

add_library(weft
  api/compiled_function.cpp
  api/compiled_reducer.cpp
  api/device.cpp
  api/dlpack.cpp
  api/fusion/call_checks.cpp
  api/fusion/execution.cpp
  api/fusion/fusion.cpp
  api/fusion/fusion_state.cpp
  api/fusion/row_kernel.cpp
  api/fusion/stage_kernel.cpp
  api/fusion/traced.cpp
  api/jit_map.cpp
  api/jit_reduce.cpp
  api/lambda_map.cpp
  api/launch.cpp
  api/lists/each.cpp
  api/lists/list_call.cpp
  api/lists/list_map.cpp
  api/lists/list_reduce.cpp
  api/owned_stream.cpp
  api/plan.cpp
  api/plan_steps.cpp
  api/prepared_map.cpp
  api/prepared_reduce.cpp
  api/probes.cpp
  api/reduction.cpp
  api/run_map.cpp
  api/selection.cpp
  api/stream.cpp
  api/targets.cpp
  api/tensor.cpp
  api/version.cpp
  api/warm_up.cpp
  api/written_launch.cpp
  backends/cuda/compiler.cpp
  backends/cuda/ptxas_faults.cpp
  backends/cuda/target.cpp
  backends/gpu_runtime.cpp
  backends/hip/compiler.cpp
  backends/hip/target.cpp
  backends/host/block_copy.cpp
  backends/host/compiler.cpp
  backends/host/map_runner.cpp
  backends/host/parallel.cpp
  backends/host/reduce_runner.cpp
  backends/host/route.cpp
  backends/host/runtime.cpp
  backends/host/scratch_folder.cpp
  backends/host/target.cpp
  backends/installed_file.cpp
  backends/rtc_api.cpp
  backends/shared_library.cpp
  core/axis_order.cpp
  core/bounded_sum.cpp
  core/conversions.cpp
  core/dtype_names.cpp
  core/environment.cpp
  core/errors.cpp
  core/explain.cpp
  core/footprints.cpp
  core/fork.cpp
  core/instruction_set.cpp
  core/known_layout.cpp
  core/lists/batch.cpp
  core/lists/batch_launches.cpp
  core/lists/operand_sets.cpp
  core/lists/set_spans.cpp
  core/lists/span_pairs.cpp
  core/map_launches.cpp
  core/maps/choices.cpp
  core/maps/lambda_plan.cpp
  core/maps/setting.cpp
  core/maps/source_plan.cpp
  core/operand_checks.cpp
  core/overlap.cpp
  core/problem.cpp
  core/promotion.cpp
  core/reduce/reduce_explain.cpp
  core/reduce/reduce_launches.cpp
  core/reduce/reduce_problem.cpp
  core/reduce/reduce_teams.cpp
  core/reduce/reduce_walk.cpp
  core/row_access.cpp
  core/selectors.cpp
  core/signature.cpp
  core/text.cpp
  core/tiles/copy_plan.cpp
  core/tiles/recent_plans.cpp
  core/tiles/staging.cpp
  core/tiles/tile_launch.cpp
  core/tiles/tile_plan.cpp
  core/tiles/tile_rows.cpp
  core/tiles/tile_shape.cpp
  core/view.cpp
  jit/built_in_reducers.cpp
  jit/cache_entry.cpp
  jit/cache_folder.cpp
  jit/cache_settings.cpp
  jit/diagnostics.cpp
  jit/digest.cpp
  jit/fusion/called_source.cpp
  jit/fusion/emit.cpp
  jit/fusion/graph.cpp
  jit/fusion/lower.cpp
  jit/fusion/operand_rules.cpp
  jit/fusion/operations.cpp
  jit/fusion/partition.cpp
  jit/fusion/placement.cpp
  jit/fusion/program.cpp
  jit/fusion/rows/build.cpp
  jit/fusion/rows/emit.cpp
  jit/fusion/rows/kernel.cpp
  jit/fusion/rows/needs.cpp
  jit/fusion/rows/plan.cpp
  jit/fusion/rows/synchronise.cpp
  jit/fusion/rows/teams.cpp
  jit/fusion/rows/verify.cpp
  jit/fusion/scalar_rules.cpp
  jit/fusion/schedule.cpp
  jit/fusion/shapes.cpp
  jit/fusion/simplify.cpp
  jit/fusion/trace.cpp
  jit/fusion/value_arithmetic.cpp
  jit/fusion/value_random.cpp
  jit/fusion/value_reductions.cpp
  jit/fusion/value_shapes.cpp
  jit/generated_text.cpp
  jit/kernel_cache.cpp
  jit/kernel_facts.cpp
  jit/map_source.cpp
  jit/prelude_choice.cpp
  jit/reduce_source.cpp
  jit/reducer_text.cpp
  jit/tokens.cpp
  jit/user_source.cpp
  "${PROJECT_BINARY_DIR}/embedded_headers.cpp")
add_library(weft::weft ALIAS weft)

# What weft's own sources need, and its tests and benchmarks with them.
add_library(weft_internals INTERFACE)
target_include_directories(weft_internals INTERFACE "${PROJECT_SOURCE_DIR}")
target_include_directories(weft_internals SYSTEM INTERFACE "${WEFT_FMT_INCLUDE_DIR}"
                                                           "${WEFT_XXHASH_INCLUDE_DIR}")
target_compile_definitions(weft_internals INTERFACE FMT_HEADER_ONLY)

# The same objects serve a static and a shared library.
set_target_properties(weft PROPERTIES POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL "")
set_property(SOURCE api/version.cpp PROPERTY COMPILE_DEFINITIONS
             "WEFT_VERSION=\"${PROJECT_VERSION}\"" "WEFT_BACKEND=\"${weft_backend}\"")
# The standard headers take longer to read than most of these files, so each folder is one unit.
set_target_properties(weft PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
get_target_property(sources weft SOURCES)
list(REMOVE_ITEM sources core/conversions.cpp)
foreach(source IN LISTS sources)
  if(source MATCHES "/(fusion)/" OR source MATCHES "^([a-z]+)/")
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()
# Else position-independent code inlines none of its own functions.
target_compile_options(weft PRIVATE -fno-semantic-interposition)
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                       "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(weft PRIVATE $<BUILD_INTERFACE:weft_internals> OpenMP::OpenMP_CXX
                                   Threads::Threads ${CMAKE_DL_LIBS})
weft_enable_warnings(weft)
weft_add_backend(weft)

if(SKBUILD AND PROJECT_IS_TOP_LEVEL)
  add_subdirectory(python)
else()
  # A wheel cannot hold the links that these make.
  set_target_properties(weft PROPERTIES VERSION ${PROJECT_VERSION}
                        SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
endif()
if(WEFT_INSTALL)
  include(cmake/Install.cmake)
endif()
if(WEFT_INSTALL AND PROJECT_IS_TOP_LEVEL)
  include(cmake/Packages.cmake)
endif()

if(WEFT_BUILD_TESTS OR WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  weft_enable_gpu_language()
endif()
if(WEFT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  include(benchmarks/CopyRace.cmake)
endif()
if(WEFT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(WEFT_BUILD_TESTS AND WEFT_BUILD_BENCHMARKS)
  add_subdirectory(tests/machine_code)
  add_subdirectory(tests/replay)
endif()
