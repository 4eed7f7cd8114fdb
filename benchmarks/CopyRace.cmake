# What the examples and the benchmark share: timing against a copy, and an engine's kernels.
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

add_library(weft_engine STATIC)
weft_add_sources(weft_engine
  SOURCES examples/engine/adamw_list.cpp examples/engine/kv_cache_write.cpp
          examples/engine/masked_swiglu.cpp examples/harness.cpp
  LAMBDAS examples/engine/embedding_gather.cpp)
target_link_libraries(weft_engine PUBLIC weft_copy_race)
