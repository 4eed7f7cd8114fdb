# Chooses the GPU vendor, and adds its runtime to the library.

include("${CMAKE_CURRENT_LIST_DIR}/CudaStandard.cmake")

set(WEFT_BACKEND "" CACHE STRING "CUDA or HOST. Empty takes whichever toolkit is found.")
set_property(CACHE WEFT_BACKEND PROPERTY STRINGS "" CUDA HOST)

string(TOUPPER "${WEFT_BACKEND}" weft_backend)
if(weft_backend STREQUAL "")
  find_package(CUDAToolkit 12.0 QUIET)
  if(CUDAToolkit_FOUND)
    set(weft_backend CUDA)
    set(reason "CUDA ${CUDAToolkit_VERSION} was found")
  else()
    set(weft_backend HOST)
    set(reason "no CUDA toolkit of 12.0 or later was found")
  endif()
  message(STATUS "weft: WEFT_BACKEND is unset and ${reason}, so the backend is ${weft_backend}")
elseif(weft_backend STREQUAL "CUDA")
  find_package(CUDAToolkit 12.0 REQUIRED)
elseif(NOT weft_backend STREQUAL "HOST")
  message(FATAL_ERROR "WEFT_BACKEND is \"${WEFT_BACKEND}\", but must be CUDA or HOST")
endif()

function(weft_add_backend target)
  if(weft_backend STREQUAL "CUDA")
    target_sources(${target} PRIVATE backends/cuda/driver.cpp backends/cuda/runtime.cpp)
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    set_property(SOURCE backends/cuda/compiler.cpp PROPERTY COMPILE_DEFINITIONS
      "WEFT_NVRTC_NAME=\"libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}\""
      "WEFT_NVRTC_FOLDER=\"${CUDAToolkit_LIBRARY_DIR}\"")
  else()
    target_sources(${target} PRIVATE backends/no_gpu.cpp)
  endif()

  # Without the last two, nvcc turns a call to a host-only function into an empty kernel.
  target_compile_options(${target} INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;--expt-relaxed-constexpr;--diag-error=20011$<COMMA>20013$<COMMA>20014$<COMMA>20015>")
  weft_require_cuda_standard(${target})
endfunction()

# Only weft's own programs need a GPU compiler. The library does not.
macro(weft_enable_gpu_language)
  if(weft_backend STREQUAL "CUDA")
    if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
      set(CMAKE_CUDA_COMPILER "${CUDAToolkit_NVCC_EXECUTABLE}")
    endif()
    if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
      execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
      if(no_gpu)
        set(CMAKE_CUDA_ARCHITECTURES 90 CACHE STRING "The GPUs that lambdas are built for")
      else()
        set(CMAKE_CUDA_ARCHITECTURES native CACHE STRING "The GPUs that lambdas are built for")
      endif()
    endif()
    enable_language(CUDA)
  endif()
endmacro()
