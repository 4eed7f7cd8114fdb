add_library(weft_benchmark_harness STATIC)
weft_add_sources(weft_benchmark_harness SOURCES arguments.cpp buffers.cpp timing.cpp)
target_link_libraries(weft_benchmark_harness
  PUBLIC weft_example_support weft_internals OpenMP::OpenMP_CXX)

set(workloads layout_workloads.cpp map_workloads.cpp)
if(weft_backend STREQUAL "CUDA")
  set(peers peers_cuda.cpp)
else()
  set(peers no_peers.cpp)
endif()
add_library(weft_reduce_workloads OBJECT)
weft_add_sources(weft_reduce_workloads SOURCES check_totals.cpp LAMBDAS reduce_workloads.cpp)
target_link_libraries(weft_reduce_workloads PUBLIC weft_benchmark_harness)

add_executable(weft_reduce_sweep)
weft_add_sources(weft_reduce_sweep SOURCES reduce_sweep.cpp)
target_link_libraries(weft_reduce_sweep PRIVATE weft_reduce_workloads)

add_library(weft_fused_workloads OBJECT)
weft_add_sources(weft_fused_workloads SOURCES check.cpp fused_workloads.cpp)
target_link_libraries(weft_fused_workloads PUBLIC weft_benchmark_harness)

add_executable(weft_row_sweep)
weft_add_sources(weft_row_sweep SOURCES row_sweep.cpp)
target_link_libraries(weft_row_sweep PRIVATE weft_fused_workloads)

add_library(weft_map_workloads OBJECT)
weft_add_sources(weft_map_workloads SOURCES fusion_forms.cpp LAMBDAS ${workloads})
target_link_libraries(weft_map_workloads PUBLIC weft_benchmark_harness)

add_executable(weft_benchmark)
weft_add_sources(weft_benchmark SOURCES main.cpp LAMBDAS ${peers})
target_link_libraries(weft_benchmark PRIVATE weft_engine weft_fused_workloads weft_map_workloads
                      weft_reduce_workloads)

string(COMPARE NOTEQUAL "${weft_backend}" HOST built_for_gpu)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "WEFT_BUILT_FOR_GPU=(${built_for_gpu}==1)")
if(built_for_gpu)
  # A source has one language in a folder, so the plain compile goes through a file of its own.
  foreach(source IN LISTS workloads)
    file(CONFIGURE OUTPUT "plain_${source}" CONTENT "#include \"benchmarks/${source}\"\n")
    target_sources(weft_benchmark PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/plain_${source}")
  endforeach()
endif()

add_executable(weft_layout_sweep)
weft_add_sources(weft_layout_sweep
  SOURCES sweep/main.cpp sweep/random_layouts.cpp sweep/sectors.cpp
  LAMBDAS sweep/kernels.cpp)
target_link_libraries(weft_layout_sweep PRIVATE weft_benchmark_harness)

add_executable(weft_first_call)
weft_add_sources(weft_first_call SOURCES first_call.cpp)
target_link_libraries(weft_first_call PRIVATE weft_fused_workloads)

add_executable(weft_planning_time)
weft_add_sources(weft_planning_time SOURCES planning_time.cpp)
target_link_libraries(weft_planning_time PRIVATE weft_benchmark_harness)

if(built_for_gpu)
  add_executable(weft_launch_cost)
  weft_add_sources(weft_launch_cost LAMBDAS launch_cost.cpp)
  target_link_libraries(weft_launch_cost PRIVATE weft_benchmark_harness)
endif()

if(WEFT_BUILD_TESTS)
  add_test(NAME Benchmark.ChecksAndTimesARow COMMAND weft_benchmark --no-odd channel_affine)
  set_tests_properties(Benchmark.ChecksAndTimesARow PROPERTIES RUN_SERIAL ON)
endif()
