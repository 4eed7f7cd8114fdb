# Asks for C++20 in the CUDA sources that link `target`. This depends on the CMake that builds
# them, so the installed package calls it too.
function(weft_require_cuda_standard target)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)
    # These releases do not know that nvcc has C++20.
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
                 "$<BUILD_INTERFACE:$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-std=c++20>>")
  elseif(CMAKE_CUDA_COMPILER_LOADED)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_FEATURES
                 "$<BUILD_INTERFACE:cuda_std_20>")
  endif()
endfunction()
