# Timing against a copy, which the demo and the benchmark share.
if(weft_backend STREQUAL "HOST")
  set(weft_copy_source benchmarks/copy_host.cpp)
else()
  set(weft_copy_source benchmarks/copy_gpu.cpp)
endif()
add_library(weft_copy_race STATIC)
weft_add_sources(weft_copy_race
  SOURCES benchmarks/arguments.cpp benchmarks/buffers.cpp benchmarks/timing.cpp
  LAMBDAS ${weft_copy_source})
target_link_libraries(weft_copy_race PUBLIC weft_internals OpenMP::OpenMP_CXX)
