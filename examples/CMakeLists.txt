# This folder is a project of its own. It needs only an installed weft, so it can be copied anywhere:
#
#   cmake -S examples -B build/examples -DCMAKE_BUILD_TYPE=Release -DCMAKE_PREFIX_PATH=WEFT_PREFIX
cmake_minimum_required(VERSION 3.25)
project(weft_examples LANGUAGES CXX)

if(NOT TARGET weft::weft)
  find_package(weft REQUIRED)
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)

if(weft_BACKEND STREQUAL "HOST")
  set(gpu_source support/no_gpu.cpp)
else()
  set(gpu_source support/gpu.cpp)
  # The vendor's compiler builds the sources that run a lambda on the GPU or call its runtime.
  enable_language(${weft_BACKEND})
  set_source_files_properties(first.cpp demo.cpp own_kernel.cpp engine/embedding_gather.cpp
                              ${gpu_source} PROPERTIES LANGUAGE ${weft_BACKEND})
  add_executable(weft_own_kernel own_kernel.cpp)
  target_link_libraries(weft_own_kernel PRIVATE weft::weft)
endif()

add_executable(weft_first first.cpp)
target_link_libraries(weft_first PRIVATE weft::weft)

add_library(weft_example_support STATIC
  support/data.cpp support/harness.cpp support/timing.cpp ${gpu_source})
target_link_libraries(weft_example_support PUBLIC weft::weft PRIVATE OpenMP::OpenMP_CXX)

add_executable(weft_demo demo.cpp)
target_link_libraries(weft_demo PRIVATE weft_example_support)

# These examples are a library because weft's benchmark times them too.
add_library(weft_engine STATIC
  engine/adamw_list.cpp engine/embedding_gather.cpp engine/kv_cache_write.cpp
  engine/masked_swiglu.cpp)
target_link_libraries(weft_engine PUBLIC weft_example_support)

add_executable(weft_kernel
  run_kernel.cpp kernels/cross_entropy.cpp kernels/heat_solver.cpp kernels/image_pipeline.cpp
  kernels/layer_norm_backward.cpp kernels/residual_rms_norm.cpp kernels/rotary.cpp)
target_link_libraries(weft_kernel PRIVATE weft_engine)
