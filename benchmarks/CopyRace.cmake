# Timing against a copy, which the demo and the benchmark share.
string(TOLOWER "${weft_backend}" weft_vendor)
add_library(weft_copy_race STATIC)
weft_add_sources(weft_copy_race
  SOURCES benchmarks/buffers.cpp benchmarks/timing.cpp
  LAMBDAS benchmarks/copy_${weft_vendor}.cpp)
target_link_libraries(weft_copy_race PUBLIC weft_internals OpenMP::OpenMP_CXX)
