# How weft's own tests, examples and benchmarks are built.

function(weft_enable_warnings target)
  set(warnings -Wall -Wextra -Wshadow)
  list(JOIN warnings "$<COMMA>" joined)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX,HIP>:${warnings}>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=${joined}>")
endfunction()

# LAMBDAS are the sources whose lambdas run on the GPU, so the backend's compiler builds them.
function(weft_add_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LAMBDAS")
  target_sources(${target} PRIVATE ${arg_SOURCES} ${arg_LAMBDAS})
  target_link_libraries(${target} PRIVATE weft::weft)
  weft_enable_warnings(${target})
  if(arg_LAMBDAS AND NOT weft_backend STREQUAL "HOST")
    set_source_files_properties(${arg_LAMBDAS} PROPERTIES LANGUAGE ${weft_backend})
  endif()
endfunction()
