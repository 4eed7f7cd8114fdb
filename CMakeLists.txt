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

if(WEFT_BUILD_TESTS OR WEFT_BUILD_EXAMPLES OR WEFT_BUILD_BENCHMARKS)
  find_package(OpenMP REQUIRED COMPONENTS CXX)
else()
  find_package(OpenMP QUIET COMPONENTS CXX)
endif()
find_package(Threads REQUIRED)

file(GLOB_RECURSE device_headers CONFIGURE_DEPENDS include/weft/device/*.hpp
     include/weft/device/*.inl)
add_custom_command(
  OUTPUT embedded_headers.cpp
  COMMAND "${CMAKE_COMMAND}" "-DINCLUDE_DIR=${PROJECT_SOURCE_DIR}/include"
          -DOUTPUT=embedded_headers.cpp -P "${PROJECT_SOURCE_DIR}/cmake/EmbedHeaders.cmake"
  DEPENDS ${device_headers} cmake/EmbedHeaders.cmake
  VERBATIM)

add_library(weft
  api/cache.cpp
  api/copy.cpp
  api/device.cpp
  api/dlpack.cpp
  api/fusion.cpp
  api/fusion_outline.cpp
  api/jit_map.cpp
  api/jit_reduce.cpp
  api/jit_scan.cpp
  api/launch.cpp
  api/lists.cpp
  api/offsets.cpp
  api/plan.cpp
  api/prebuilt.cpp
  api/saving.cpp
  api/selection.cpp
  api/stream.cpp
  api/tensor.cpp
  api/values/arithmetic.cpp
  api/values/casts.cpp
  api/values/lines.cpp
  api/values/quantisation.cpp
  api/values/random.cpp
  api/values/rearranging.cpp
  api/values/reductions.cpp
  api/values/shapes.cpp
  api/version.cpp
  api/view.cpp
  api/warm_up.cpp
  backends/cuda/compiler.cpp
  backends/cuda/ptxas_faults.cpp
  backends/cuda/target.cpp
  backends/gpu_presence.cpp
  backends/gpu_runtime.cpp
  backends/hip/compiler.cpp
  backends/hip/libraries.cpp
  backends/hip/target.cpp
  backends/host/compiler.cpp
  backends/host/instruction_set.cpp
  backends/host/parallel.cpp
  backends/host/runtime.cpp
  backends/host/scratch_folder.cpp
  backends/host/target.cpp
  backends/installed_file.cpp
  backends/rtc_api.cpp
  backends/shared_library.cpp
  backends/targets.cpp
  core/axis_order.cpp
  core/conversions.cpp
  core/dtype_names.cpp
  core/layout.cpp
  core/lists/operand_sets.cpp
  core/lists/set_spans.cpp
  core/lists/span_pairs.cpp
  core/operand_checks.cpp
  core/overlap/bounded_sum.cpp
  core/overlap/footprints.cpp
  core/overlap/overlap.cpp
  core/packing.cpp
  core/problem.cpp
  core/promotion.cpp
  core/selectors.cpp
  core/signature.cpp
  core/support/environment.cpp
  core/support/errors.cpp
  core/support/fork.cpp
  core/support/text.cpp
  core/traffic.cpp
  fusion/call_checks.cpp
  fusion/codegen/called_source.cpp
  fusion/codegen/emit.cpp
  fusion/codegen/lines.cpp
  fusion/codegen/nest/arguments.cpp
  fusion/codegen/nest/emit.cpp
  fusion/codegen/nest/values.cpp
  fusion/codegen/rows/build.cpp
  fusion/codegen/rows/cpu_emit.cpp
  fusion/codegen/rows/emitter.cpp
  fusion/codegen/rows/gpu_emit.cpp
  fusion/codegen/rows/gpu_exchange.cpp
  fusion/codegen/rows/gpu_places.cpp
  fusion/codegen/rows/kernel.cpp
  fusion/codegen/rows/needs.cpp
  fusion/codegen/rows/synchronise.cpp
  fusion/codegen/rows/verify.cpp
  fusion/codegen/spell.cpp
  fusion/codegen/stage_function.cpp
  fusion/execution.cpp
  fusion/fusion_function.cpp
  fusion/fusion_work.cpp
  fusion/graph/extents.cpp
  fusion/graph/gradients/backward.cpp
  fusion/graph/gradients/indexed.cpp
  fusion/graph/gradients/pointwise.cpp
  fusion/graph/gradients/reductions.cpp
  fusion/graph/gradients/resolve.cpp
  fusion/graph/gradients/reverse.cpp
  fusion/graph/gradients/saved.cpp
  fusion/graph/gradients/scans.cpp
  fusion/graph/gradients/views.cpp
  fusion/graph/graph.cpp
  fusion/graph/operations.cpp
  fusion/graph/packing.cpp
  fusion/graph/scalar_rules.cpp
  fusion/graph/shapes.cpp
  fusion/graph/simplify.cpp
  fusion/graph/split_axes.cpp
  fusion/graph/trace.cpp
  fusion/merge/groups.cpp
  fusion/merge/merge.cpp
  fusion/merge/outputs.cpp
  fusion/merge/pieces.cpp
  fusion/merge/plain.cpp
  fusion/merge/plain_cost.cpp
  fusion/merge/rewrite.cpp
  fusion/merge/rounds.cpp
  fusion/nest/affine.cpp
  fusion/nest/code_size.cpp
  fusion/nest/context.cpp
  fusion/nest/cost.cpp
  fusion/nest/line_up.cpp
  fusion/nest/scalars.cpp
  fusion/nest/segment.cpp
  fusion/nest/thread_work.cpp
  fusion/nest/tiling.cpp
  fusion/nest/windows.cpp
  fusion/schedule/lower.cpp
  fusion/schedule/operand_rules.cpp
  fusion/schedule/partition.cpp
  fusion/schedule/placement.cpp
  fusion/schedule/program.cpp
  fusion/schedule/schedule.cpp
  fusion/stage_caption.cpp
  fusion/traced.cpp
  jit/cache/compile_batch.cpp
  jit/cache/digest.cpp
  jit/cache/entry.cpp
  jit/cache/folder.cpp
  jit/cache/kernel_cache.cpp
  jit/debugging.cpp
  jit/diagnostics.cpp
  jit/headers/outline.cpp
  jit/headers/pruning.cpp
  jit/kernel_facts.cpp
  jit/tokens.cpp
  jit/user_source.cpp
  jit/vector_types.cpp
  kernels/common/access_writer.cpp
  kernels/common/arguments.cpp
  kernels/common/conversion_needs.cpp
  kernels/common/generated_text.cpp
  kernels/common/probes.cpp
  kernels/common/row_access.cpp
  kernels/common/steps.cpp
  kernels/cpu/block_copy.cpp
  kernels/cpu/panels.cpp
  kernels/cpu/route.cpp
  kernels/lines/cpu_blocks.cpp
  kernels/lines/problem.cpp
  kernels/lines/scan.cpp
  kernels/lines/segments.cpp
  kernels/lines/sort.cpp
  kernels/lines/source.cpp
  kernels/lines/top.cpp
  kernels/lines/walk.cpp
  kernels/lines/work.cpp
  kernels/lists/batch.cpp
  kernels/lists/batch_launches.cpp
  kernels/lists/list_map.cpp
  kernels/lists/list_reduce.cpp
  kernels/lists/set_reduce.cpp
  kernels/map/adding.cpp
  kernels/map/cpu_runner.cpp
  kernels/map/explain.cpp
  kernels/map/flat/along_rows.cpp
  kernels/map/flat/frame.cpp
  kernels/map/flat/in_tiles.cpp
  kernels/map/lambda_plan.cpp
  kernels/map/launches.cpp
  kernels/map/planning.cpp
  kernels/map/setting.cpp
  kernels/map/source.cpp
  kernels/map/source_plan.cpp
  kernels/map/tiles/copy_plan.cpp
  kernels/map/tiles/recent_plans.cpp
  kernels/map/tiles/staging.cpp
  kernels/map/tiles/tile_launch.cpp
  kernels/map/tiles/tile_plan.cpp
  kernels/map/tiles/tile_rows.cpp
  kernels/map/tiles/tile_shape.cpp
  kernels/map/work.cpp
  kernels/nest/work.cpp
  kernels/reduce/built_in_reducers.cpp
  kernels/reduce/cpu_runner.cpp
  kernels/reduce/explain.cpp
  kernels/reduce/launches.cpp
  kernels/reduce/problem.cpp
  kernels/reduce/reducer_text.cpp
  kernels/reduce/source.cpp
  kernels/reduce/source_reduce.cpp
  kernels/reduce/teams.cpp
  kernels/reduce/walk.cpp
  kernels/reduce/work.cpp
  kernels/rows/plan.cpp
  kernels/rows/teams.cpp
  kernels/rows/work.cpp
  pipeline/call.cpp
  pipeline/known_layout.cpp
  pipeline/memory_checks.cpp
  pipeline/owned_stream.cpp
  pipeline/plan_facts.cpp
  pipeline/prepared.cpp
  pipeline/relocation.cpp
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
  if(source MATCHES "^([a-z]+)/")
    set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${CMAKE_MATCH_1})
  endif()
endforeach()
# Else position-independent code inlines none of its own functions.
target_compile_options(weft PRIVATE -fno-semantic-interposition)
target_compile_features(weft PUBLIC cxx_std_20)
target_include_directories(weft PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                       "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(weft PRIVATE $<BUILD_INTERFACE:weft_internals> Threads::Threads
                                   ${CMAKE_DL_LIBS})
weft_add_openmp(weft)
# A plugin that holds a static weft then exports none of it, so it cannot clash with another copy.
if(NOT BUILD_SHARED_LIBS)
  set_target_properties(weft PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  # The compiler leaves some of the standard library's templates visible, even over weft's types.
  target_link_options(weft INTERFACE "$<HOST_LINK:LINKER:--exclude-libs$<COMMA>libweft.a>")
endif()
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
  # The examples are a project of their own, which reads the variable that find_package would set.
  set(weft_BACKEND ${weft_backend})
  if(WEFT_BUILD_EXAMPLES)
    add_subdirectory(examples)
  else()
    # The benchmarks link the examples' libraries.
    add_subdirectory(examples EXCLUDE_FROM_ALL)
  endif()
  get_directory_property(example_targets DIRECTORY examples BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS example_targets)
    weft_enable_warnings(${target})
  endforeach()
endif()
if(WEFT_BUILD_TESTS AND WEFT_BUILD_EXAMPLES)
  add_subdirectory(tests/examples)
endif()
if(WEFT_BUILD_BENCHMARKS)
  add_subdirectory(benchmarks)
endif()
if(WEFT_BUILD_TESTS AND WEFT_BUILD_BENCHMARKS)
  add_subdirectory(tests/machine_code)
  add_subdirectory(tests/replay)
endif()
