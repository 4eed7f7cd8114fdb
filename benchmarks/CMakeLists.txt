# One file defines every program, so that all of them are built in one folder.
string(COMPARE NOTEQUAL "${weft_backend}" HOST built_for_gpu)

add_library(weft_benchmark_harness STATIC)
weft_add_sources(weft_benchmark_harness
  SOURCES harness/arguments.cpp harness/buffers.cpp harness/results.cpp harness/timing.cpp)
target_link_libraries(weft_benchmark_harness
  PUBLIC weft_example_support weft_internals OpenMP::OpenMP_CXX)

# Workloads

set(map_workloads workloads/operators/layout_workloads.cpp workloads/operators/map_workloads.cpp)
add_library(weft_map_workloads OBJECT)
weft_add_sources(weft_map_workloads
  SOURCES workloads/operators/fusion_forms.cpp
  LAMBDAS ${map_workloads})
target_link_libraries(weft_map_workloads PUBLIC weft_benchmark_harness)

add_library(weft_reduce_workloads OBJECT)
weft_add_sources(weft_reduce_workloads
  SOURCES workloads/check_totals.cpp
  LAMBDAS workloads/operators/reduce_workloads.cpp)
target_link_libraries(weft_reduce_workloads PUBLIC weft_benchmark_harness)

add_library(weft_fused_workloads OBJECT)
weft_add_sources(weft_fused_workloads
  SOURCES workloads/check.cpp workloads/operators/fused_workloads.cpp)
target_link_libraries(weft_fused_workloads PUBLIC weft_benchmark_harness)

# Throughput

if(weft_backend STREQUAL "CUDA")
  set(cub_source throughput/cub_runner.cpp)
else()
  set(cub_source throughput/no_cub.cpp)
endif()
add_executable(weft_benchmark)
weft_add_sources(weft_benchmark SOURCES throughput/main.cpp LAMBDAS ${cub_source})
target_link_libraries(weft_benchmark PRIVATE weft_engine weft_fused_workloads weft_map_workloads
                      weft_reduce_workloads)
set_property(SOURCE throughput/main.cpp PROPERTY COMPILE_DEFINITIONS
             "WEFT_BUILT_FOR_GPU=(${built_for_gpu}==1)")
if(built_for_gpu)
  # The C++ compiler builds the maps a second time, for the CPU. CMake gives a source only one
  # language in a folder, so that build goes through a generated file that includes the source.
  foreach(source IN LISTS map_workloads)
    cmake_path(GET source FILENAME name)
    file(CONFIGURE OUTPUT "plain_${name}" CONTENT "#include \"benchmarks/${source}\"\n")
    target_sources(weft_benchmark PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/plain_${name}")
  endforeach()
endif()

if(WEFT_BUILD_TESTS)
  add_test(NAME Benchmark.ChecksAndTimesARow COMMAND weft_benchmark --no-odd channel_affine)
  set_tests_properties(Benchmark.ChecksAndTimesARow PROPERTIES RUN_SERIAL ON)
endif()

# Sweeps

add_executable(weft_reduce_sweep)
weft_add_sources(weft_reduce_sweep SOURCES sweeps/reduce_sweep.cpp)
target_link_libraries(weft_reduce_sweep PRIVATE weft_reduce_workloads)

add_executable(weft_row_sweep)
weft_add_sources(weft_row_sweep SOURCES sweeps/row_sweep.cpp)
target_link_libraries(weft_row_sweep PRIVATE weft_fused_workloads)

add_executable(weft_layout_sweep)
weft_add_sources(weft_layout_sweep
  SOURCES sweeps/layouts/main.cpp sweeps/layouts/random_layouts.cpp sweeps/layouts/sectors.cpp
  LAMBDAS sweeps/layouts/kernels.cpp)
target_link_libraries(weft_layout_sweep PRIVATE weft_benchmark_harness)

# Instructions

add_executable(weft_sample_kernels)
weft_add_sources(weft_sample_kernels SOURCES instructions/sample_kernels.cpp)
target_link_libraries(weft_sample_kernels PRIVATE weft_internals)

# Latency

add_executable(weft_first_call)
weft_add_sources(weft_first_call SOURCES latency/first_call.cpp)
target_link_libraries(weft_first_call PRIVATE weft_fused_workloads)

add_executable(weft_planning_time)
weft_add_sources(weft_planning_time SOURCES latency/planning_time.cpp)
target_link_libraries(weft_planning_time PRIVATE weft_benchmark_harness)

add_executable(weft_small_stencil)
weft_add_sources(weft_small_stencil SOURCES latency/small_stencil.cpp)
target_link_libraries(weft_small_stencil PRIVATE weft_benchmark_harness)
# The plain loop is a fair peer only if it is optimised, whatever the build type.
target_compile_options(weft_small_stencil PRIVATE -O3)

if(built_for_gpu)
  add_executable(weft_launch_cost)
  weft_add_sources(weft_launch_cost LAMBDAS latency/launch_cost.cpp)
  target_link_libraries(weft_launch_cost PRIVATE weft_benchmark_harness)
endif()

# measure.py builds this target, which has the programs that it runs.
add_custom_target(weft_measured_programs)
add_dependencies(weft_measured_programs weft_benchmark weft_first_call weft_layout_sweep
                 weft_planning_time weft_small_stencil)
if(built_for_gpu)
  add_dependencies(weft_measured_programs weft_launch_cost)
endif()
