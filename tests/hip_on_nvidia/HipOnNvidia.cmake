# weft_tests_through_hip: the same tests on an NVIDIA GPU, with weft's HIP runtime built on HIP's
# NVIDIA platform in place of its CUDA runtime. It needs only HIP's headers.
find_path(WEFT_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${weft_rocm_roots} PATH_SUFFIXES include)
if(NOT WEFT_HIP_INCLUDE_DIR OR NOT TARGET CUDA::cuda_driver)
  return()
endif()

# The program's own gpu_runtime() comes before the library's.
add_executable(weft_tests_through_hip EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/runtime.cpp")
target_include_directories(weft_tests_through_hip SYSTEM PRIVATE "${WEFT_HIP_INCLUDE_DIR}")
target_link_libraries(weft_tests_through_hip PRIVATE weft_test_cases weft_test_support weft::weft
                                                     CUDA::cudart_static CUDA::cuda_driver)
weft_enable_warnings(weft_tests_through_hip)
