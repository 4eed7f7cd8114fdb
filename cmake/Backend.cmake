# Chooses the GPU vendor, and adds its runtime to the library.

include("${CMAKE_CURRENT_LIST_DIR}/CudaStandard.cmake")

set(WEFT_BACKEND "" CACHE STRING "CUDA, HIP or HOST. Empty takes whichever toolkit is found.")
set_property(CACHE WEFT_BACKEND PROPERTY STRINGS "" CUDA HIP HOST)

set(weft_rocm_roots ${CMAKE_HIP_COMPILER_ROCM_ROOT} $ENV{ROCM_PATH} /opt/rocm)
macro(weft_find_hip)
  find_library(WEFT_HIP_LIBRARY amdhip64 HINTS ${weft_rocm_roots} PATH_SUFFIXES lib ${ARGN})
  find_path(WEFT_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${weft_rocm_roots}
            PATH_SUFFIXES include ${ARGN})
  get_filename_component(weft_rocm_library_folder "${WEFT_HIP_LIBRARY}" DIRECTORY)
endmacro()

string(TOUPPER "${WEFT_BACKEND}" weft_backend)
if(weft_backend STREQUAL "")
  find_package(CUDAToolkit 12.0 QUIET)
  if(CUDAToolkit_FOUND)
    set(weft_backend CUDA)
    set(reason "CUDA ${CUDAToolkit_VERSION} was found")
  else()
    weft_find_hip()
    if(WEFT_HIP_LIBRARY AND WEFT_HIP_INCLUDE_DIR)
      set(weft_backend HIP)
      set(reason "ROCm was found")
    else()
      set(weft_backend HOST)
      set(reason "neither CUDA 12.0 or later nor ROCm was found")
    endif()
  endif()
  message(STATUS "weft: WEFT_BACKEND is unset and ${reason}, so the backend is ${weft_backend}")
elseif(weft_backend STREQUAL "CUDA")
  find_package(CUDAToolkit 12.0 REQUIRED)
elseif(weft_backend STREQUAL "HIP")
  weft_find_hip(REQUIRED)
elseif(NOT weft_backend STREQUAL "HOST")
  message(FATAL_ERROR "WEFT_BACKEND is \"${WEFT_BACKEND}\", but must be CUDA, HIP or HOST")
endif()

function(weft_add_backend target)
  if(weft_backend STREQUAL "CUDA")
    target_sources(${target} PRIVATE backends/cuda/driver.cpp backends/cuda/runtime.cpp)
    target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
    set_property(SOURCE backends/cuda/compiler.cpp PROPERTY COMPILE_DEFINITIONS
      "WEFT_NVRTC_NAME=\"libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}\""
      "WEFT_NVRTC_FOLDER=\"${CUDAToolkit_LIBRARY_DIR}\"")
  elseif(weft_backend STREQUAL "HIP")
    target_sources(${target} PRIVATE backends/hip/runtime.cpp)
    target_include_directories(${target} SYSTEM PRIVATE "${WEFT_HIP_INCLUDE_DIR}")
    target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__
                               "WEFT_ROCM_LIBRARY_FOLDER=\"${weft_rocm_library_folder}\"")
    # The installed package finds the library again, on the consumer's machine.
    target_link_libraries(${target} PRIVATE "$<BUILD_INTERFACE:${WEFT_HIP_LIBRARY}>")
  else()
    target_sources(${target} PRIVATE backends/no_gpu.cpp)
  endif()

  # Without the last two, nvcc turns a call to a host-only function into an empty kernel.
  target_compile_options(${target} INTERFACE
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;--expt-relaxed-constexpr;--diag-error=20011$<COMMA>20013$<COMMA>20014$<COMMA>20015>")
  weft_require_cuda_standard(${target})
endfunction()

# ROCm's own clang, or else the one that a distribution's hipcc runs, such as Debian's clang++-17.
function(weft_find_hip_compiler)
  find_program(CMAKE_HIP_COMPILER clang++ PATHS ${weft_rocm_roots} PATH_SUFFIXES llvm/bin
               NO_DEFAULT_PATH)
  execute_process(COMMAND hipconfig --hipclangpath OUTPUT_VARIABLE folder
                  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  execute_process(COMMAND hipcc --version OUTPUT_VARIABLE version ERROR_QUIET)
  string(REGEX MATCH "clang version ([0-9]+)" version "${version}")
  find_program(CMAKE_HIP_COMPILER NAMES clang++-${CMAKE_MATCH_1} clang++ NAMES_PER_DIR
               HINTS ${folder} REQUIRED)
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
  elseif(weft_backend STREQUAL "HIP")
    if(NOT CMAKE_HIP_COMPILER AND NOT DEFINED ENV{HIPCXX})
      weft_find_hip_compiler()
    endif()
    if(NOT DEFINED CMAKE_HIP_ARCHITECTURES AND NOT EXISTS /dev/kfd)
      set(CMAKE_HIP_ARCHITECTURES "gfx942;gfx1100" CACHE STRING "The GPUs that lambdas are built for")
    endif()
    enable_language(HIP)
  endif()
endmacro()
