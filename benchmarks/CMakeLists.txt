string(TOLOWER "${weft_backend}" vendor)
add_executable(weft_benchmark)
weft_add_sources(weft_benchmark
  SOURCES buffers.cpp check.cpp main.cpp timing.cpp
  LAMBDAS layout_workloads.cpp map_workloads.cpp peers_${vendor}.cpp)
target_link_libraries(weft_benchmark PRIVATE weft_internals OpenMP::OpenMP_CXX)
