# Configures the checkout as if the machine had each kind of GPU, and checks the backend it chooses.
include("${CMAKE_CURRENT_LIST_DIR}/consume.cmake")

# Empty files stand in for the drivers' devices and for the headers that pip installs.
foreach(file IN ITEMS nvidia/nvidiactl amd/kfd cuda_wheel/nvidia/cuda_runtime/include/cuda.h
                      rocm_wheel/_rocm_sdk_core/include/hip/hip_runtime_api.h)
  file(WRITE "${work}/${file}" "")
endforeach()
file(WRITE "${work}/project/CMakeLists.txt" "cmake_minimum_required(VERSION 3.25)
project(choice LANGUAGES NONE)
include(\"${CMAKE_CURRENT_LIST_DIR}/../../cmake/Backend.cmake\")
message(STATUS \"chose \${weft_backend}\")")

# The search is kept within `work`, so that the machine's own toolkits are not found.
function(expect pattern devices wheels)
  file(REMOVE_RECURSE "${work}/build")
  list(TRANSFORM wheels PREPEND "${work}/")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -S "${work}/project" -B "${work}/build" "-G${GENERATOR}" ${ARGN}
            "-DWEFT_DEVICE_FOLDER=${work}/${devices}" "-DCMAKE_PREFIX_PATH=${wheels}"
            "-DCMAKE_FIND_ROOT_PATH=${work}" -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY
            -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
    OUTPUT_VARIABLE log ERROR_VARIABLE log)
  string(REGEX REPLACE "[ \n]+" " " log "${log}")
  if(NOT log MATCHES "${pattern}")
    message(FATAL_ERROR "With ${devices} and ${wheels}, \"${pattern}\" is not in: ${log}")
  endif()
endfunction()

expect("chose HOST" none "" -DSKBUILD=2)
expect("chose CUDA" none cuda_wheel)
expect("chose CUDA" nvidia "cuda_wheel;rocm_wheel")
expect("chose HIP" amd "cuda_wheel;rocm_wheel")
expect("Warning.*only the CPU.*CUDA toolkit" nvidia "")
expect("Error.*only the CPU.*CUDA toolkit" nvidia "" -DSKBUILD=2)
expect("Error.*only the CPU.*ROCm" amd cuda_wheel -DSKBUILD=2)
expect("chose HOST" nvidia cuda_wheel -DSKBUILD=2 -DWEFT_BACKEND=HOST)
expect("Error.*its headers were not found" none cuda_wheel -DWEFT_BACKEND=HIP)
file(REMOVE_RECURSE "${work}")
