# Chooses the GPU vendor, and adds its runtime to the library.

include("${CMAKE_CURRENT_LIST_DIR}/CudaStandard.cmake")

set(WEFT_BACKEND "" CACHE STRING "CUDA, HIP or HOST. Empty chooses by the machine's GPU.")
set_property(CACHE WEFT_BACKEND PROPERTY STRINGS "" CUDA HIP HOST)

set(WEFT_DEVICE_FOLDER /dev CACHE PATH "Where the files of the GPUs' kernel drivers are")
mark_as_advanced(WEFT_DEVICE_FOLDER)

file(GLOB weft_rocm_cores /opt/rocm/core-*)
list(SORT weft_rocm_cores COMPARE NATURAL ORDER DESCENDING)
set(weft_rocm_roots ${CMAKE_HIP_COMPILER_ROCM_ROOT} $ENV{ROCM_PATH} /opt/rocm ${weft_rocm_cores})

# The library opens each vendor's libraries at run time, so it needs only their headers. Each macro
# sets weft_headers to a folder, or to a false value.
macro(weft_find_CUDA)
  find_package(CUDAToolkit 12.0 QUIET)
  set(weft_headers "")
  if(CUDAToolkit_FOUND)
    set(weft_headers ${CUDAToolkit_INCLUDE_DIRS})
  endif()
endmacro()
# pip's builds have the folders of Python's packages in CMAKE_PREFIX_PATH.
macro(weft_find_pips_CUDA)
  find_path(WEFT_PIP_CUDA_INCLUDE_DIR cuda.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH
            PATH_SUFFIXES nvidia/cuda_runtime/include nvidia/cu13/include)
  set(weft_headers "${WEFT_PIP_CUDA_INCLUDE_DIR}")
endmacro()
macro(weft_find_HIP)
  find_path(WEFT_HIP_INCLUDE_DIR hip/hip_runtime_api.h HINTS ${weft_rocm_roots}
            PATH_SUFFIXES include _rocm_sdk_core/include)
  set(weft_headers "${WEFT_HIP_INCLUDE_DIR}")
endmacro()

string(TOUPPER "${WEFT_BACKEND}" weft_backend)
if(NOT weft_backend MATCHES "^(CUDA|HIP|HOST|)$")
  message(FATAL_ERROR "WEFT_BACKEND is \"${WEFT_BACKEND}\", but must be CUDA, HIP or HOST")
endif()

# The backends of the GPUs that are present are tried first.
set(weft_present "")
if(EXISTS "${WEFT_DEVICE_FOLDER}/nvidiactl")
  list(APPEND weft_present CUDA pips_CUDA)
endif()
if(EXISTS "${WEFT_DEVICE_FOLDER}/kfd")
  list(APPEND weft_present HIP)
endif()
set(weft_candidates ${weft_present} CUDA HIP pips_CUDA)
if(weft_backend)
  list(FILTER weft_candidates INCLUDE REGEX "${weft_backend}$")
endif()
set(weft_found HOST)
foreach(candidate IN LISTS weft_candidates)
  cmake_language(CALL weft_find_${candidate})
  if(weft_headers)
    string(REPLACE pips_ "" weft_found ${candidate})
    break()
  endif()
endforeach()

set(weft_advice_CUDA "Install the CUDA toolkit, 12.0 or later, or set CUDAToolkit_ROOT to it")
set(weft_advice_HIP "Install ROCm's headers, or set ROCM_PATH to the ROCm that has them")
if(NOT weft_backend)
  set(weft_backend ${weft_found})
  message(STATUS "weft: WEFT_BACKEND is unset, and what is installed makes it ${weft_backend}")
  if(weft_present AND NOT weft_backend IN_LIST weft_present)
    # pip shows nothing of a build that succeeds.
    set(severity WARNING)
    if(SKBUILD)
      set(severity FATAL_ERROR)
    endif()
    list(GET weft_present 0 needed)
    message(${severity} "This machine has a GPU, but weft would use only the CPU. "
      "${weft_advice_${needed}}. To build for the CPU alone, set WEFT_BACKEND to HOST, which with "
      "pip is -C cmake.define.WEFT_BACKEND=HOST.")
  endif()
elseif(NOT weft_found STREQUAL weft_backend)
  message(FATAL_ERROR "WEFT_BACKEND is ${weft_backend}, but its headers were not found. "
                      "${weft_advice_${weft_backend}}.")
endif()

function(weft_add_backend target)
  if(weft_backend STREQUAL "CUDA")
    target_sources(${target} PRIVATE backends/cuda/driver.cpp backends/cuda/runtime.cpp)
    target_include_directories(${target} SYSTEM PRIVATE ${weft_headers})
    if(CUDAToolkit_FOUND)
      target_compile_definitions(${target} PRIVATE
        "WEFT_NVRTC_NAME=\"libnvrtc.so.${CUDAToolkit_VERSION_MAJOR}\""
        "WEFT_NVRTC_FOLDER=\"${CUDAToolkit_LIBRARY_DIR}\"")
    endif()
  elseif(weft_backend STREQUAL "HIP")
    target_sources(${target} PRIVATE backends/hip/api.cpp backends/hip/runtime.cpp
                                     backends/hip/workspaces.cpp)
    target_include_directories(${target} SYSTEM PRIVATE ${weft_headers})
    target_compile_definitions(${target} PRIVATE __HIP_PLATFORM_AMD__)
    # Headers with no runtime beside them may be in a temporary folder, which must not be searched.
    get_filename_component(folder "${weft_headers}/../lib" ABSOLUTE)
    file(GLOB runtime "${folder}/libamdhip64.so*")
    if(runtime)
      target_compile_definitions(${target} PRIVATE "WEFT_ROCM_LIBRARY_FOLDER=\"${folder}\"")
    endif()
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
               lib/llvm/bin NO_DEFAULT_PATH)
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
    find_package(CUDAToolkit 12.0 REQUIRED)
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
