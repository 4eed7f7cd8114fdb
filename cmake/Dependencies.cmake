# weft uses only the headers of fmt and xxHash, and downloads them if they are not installed. It uses
# OpenMP if the compiler has it.

function(weft_add_openmp target)
  if(NOT OpenMP_CXX_FOUND)
    message(STATUS "weft: the compiler has no OpenMP, so each large CPU call starts its own threads")
    return()
  endif()
  # An installed library names the runtime that it was built for, since its user's compiler may have
  # another one or none. Every compiler finds GCC's by its name.
  list(TRANSFORM OpenMP_CXX_LIBRARIES REPLACE ".*/lib(gomp|pthread)\\.[^/]*$" "\\1"
       OUTPUT_VARIABLE runtime)
  list(TRANSFORM runtime REPLACE ".+" "$<INSTALL_INTERFACE:\\0>")
  target_link_libraries(${target} PRIVATE $<BUILD_INTERFACE:OpenMP::OpenMP_CXX> ${runtime})
endfunction()

# Sets `variable` to the folder that has `header`, which is `subfolder` in the archive at `url`.
function(weft_find_headers variable name header subfolder url sha256)
  find_path(${variable} ${header})
  if(${variable})
    return()
  endif()
  message(STATUS "weft: ${header} is not installed, so it is taken from ${url}")
  include(FetchContent)
  # With no CMakeLists.txt in SOURCE_SUBDIR, the archive adds no targets to the user's project.
  FetchContent_Declare(${name} URL ${url} URL_HASH SHA256=${sha256} SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(${name})
  set(${variable} "${${name}_SOURCE_DIR}/${subfolder}" PARENT_SCOPE)
endfunction()

weft_find_headers(WEFT_FMT_INCLUDE_DIR weft_fmt fmt/format.h include
  https://github.com/fmtlib/fmt/archive/12.2.0.tar.gz
  8b852bb5aa6e7d8564f9e81394055395dd1d1936d38dfd3a17792a02bebd7af0)
weft_find_headers(WEFT_XXHASH_INCLUDE_DIR weft_xxhash xxhash.h .
  https://github.com/Cyan4973/xxHash/archive/v0.8.3.tar.gz
  aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
