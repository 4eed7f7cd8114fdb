set(workloads layout_workloads.cpp map_workloads.cpp)
if(weft_backend STREQUAL "CUDA")
  set(peers peers_cuda.cpp)
else()
  set(peers no_peers.cpp)
endif()
add_executable(weft_benchmark)
weft_add_sources(weft_benchmark
  SOURCES check.cpp main.cpp
  LAMBDAS ${workloads} ${peers})
target_link_libraries(weft_benchmark PRIVATE weft_copy_race)

string(COMPARE NOTEQUAL "${weft_backend}" HOST built_for_gpu)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS "WEFT_BUILT_FOR_GPU=(${built_for_gpu}==1)")
if(built_for_gpu)
  # A source has one language in a folder, so the plain compile goes through a file of its own.
  foreach(source IN LISTS workloads)
    file(CONFIGURE OUTPUT "plain_${source}" CONTENT "#include \"benchmarks/${source}\"\n")
    target_sources(weft_benchmark PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/plain_${source}")
  endforeach()
endif()

if(WEFT_BUILD_TESTS)
  add_test(NAME Benchmark.ChecksAndTimesARow COMMAND weft_benchmark --no-odd channel_affine)
  set_tests_properties(Benchmark.ChecksAndTimesARow PROPERTIES RUN_SERIAL ON)
endif()
