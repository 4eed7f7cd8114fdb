# Builds and runs the consumer with the last commit of this checkout inside it: static through
# FetchContent, then shared through add_subdirectory, and then against that build's own package.
# The installed fmt and xxHash are hidden, and the headers in HEADERS stand in for their downloads.
#
#   cmake -DHEADERS=/usr/include -P tests/package/from_source.cmake
include("${CMAKE_CURRENT_LIST_DIR}/consume.cmake")
file(REAL_PATH "${CMAKE_CURRENT_LIST_DIR}/../.." checkout)
run(git -C "${checkout}" rev-parse HEAD OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE)

file(COPY "${HEADERS}/fmt" DESTINATION "${work}/fmt/include")
file(COPY "${HEADERS}/xxhash.h" DESTINATION "${work}/xxhash")
consume(-GNinja "-DGIT_URL=file://${checkout}" -DGIT_TAG=${commit} -DLAMBDAS=${LAMBDAS}
        -DCMAKE_IGNORE_PATH=/usr/include "-DFETCHCONTENT_SOURCE_DIR_WEFT_FMT=${work}/fmt"
        "-DFETCHCONTENT_SOURCE_DIR_WEFT_XXHASH=${work}/xxhash")
run(ninja -C "${work}/build" -t deps OUTPUT_VARIABLE headers_read)
if(headers_read MATCHES "/usr/include/(fmt|xxhash)" OR NOT headers_read MATCHES "fmt/format.h")
  message(FATAL_ERROR "The build did not take fmt and xxHash from their downloads")
endif()
run("${CMAKE_COMMAND}" --install "${work}/build" --prefix "${work}/installed")
if(EXISTS "${work}/installed")
  message(FATAL_ERROR "weft installed itself with the consumer")
endif()

consume(-DGIT_URL= "-DSOURCE=${work}/build/_deps/weft-src" -DBUILD_SHARED_LIBS=ON -DWEFT_INSTALL=ON)
run("${CMAKE_COMMAND}" --install "${work}/build" --prefix "${work}/installed" OUTPUT_QUIET)

file(REMOVE_RECURSE "${work}/build")
consume(-GNinja "-DCMAKE_PREFIX_PATH=${work}/installed")
run(ldd "${work}/build/consumer" OUTPUT_VARIABLE libraries)
if(NOT libraries MATCHES "installed/[^\n]*libweft.so")
  message(FATAL_ERROR "The consumer does not use the shared library:\n${libraries}")
endif()
file(REMOVE_RECURSE "${work}")
