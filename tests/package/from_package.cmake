# Packs the build in BUILD with the CPack generator FORMAT, unpacks it elsewhere, and builds and runs
# the consumer against it. With EXAMPLES=ON, it does the same with a copy of examples/.
include("${CMAKE_CURRENT_LIST_DIR}/consume.cmake")

run("${CMAKE_CPACK_COMMAND}" --config "${BUILD}/CPackConfig.cmake" -G ${FORMAT} -B "${work}/packed")
file(GLOB package "${work}/packed/*.deb" "${work}/packed/*.tar.gz")
if(FORMAT STREQUAL "DEB")
  run(dpkg-deb --extract "${package}" "${work}/another prefix")
else()
  file(ARCHIVE_EXTRACT INPUT "${package}" DESTINATION "${work}/another prefix")
endif()
file(GLOB prefix "${work}/another prefix/*")
consume("-DCMAKE_PREFIX_PATH=${prefix}" "-DLAMBDAS=${LAMBDAS}")

if(NOT EXISTS "${prefix}/share/doc/weft/NOTICE")
  message(FATAL_ERROR "The package has no notice of its libraries' licences")
endif()

if(NOT LAMBDAS)
  run(nm --dynamic --defined-only --demangle "${work}/build/libplugin.so" OUTPUT_VARIABLE symbols)
  string(REGEX MATCHALL "[^\n]*(fmt::|XXH|weft::)[^\n]*" leaked "${symbols}")
  if(leaked OR NOT symbols MATCHES plugin_gpu_count)
    message(FATAL_ERROR "A plugin must export only its own symbols, but it has: ${leaked}")
  endif()
else()
  run("${work}/build/gpu_side_first")
  run("${work}/build/cpu_side_first")
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${work}/build" --target host_only_call
                  RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT failed OR NOT log MATCHES "error[^\n]*only_on_the_host")
    message(FATAL_ERROR "A call to a host-only function was not a compile error:\n${log}")
  endif()
endif()

if(EXAMPLES)
  # The copy is outside the checkout, so it can reach no header but its own and the package's.
  file(COPY "${CMAKE_CURRENT_LIST_DIR}/../../examples" DESTINATION "${work}")
  # A GPU's compiler takes minutes over all of them, and the main build has compiled each already.
  set(target all)
  if(LAMBDAS)
    set(target weft_first)
  endif()
  build_project("${work}/examples" "${work}/examples/build" ${target} "-DCMAKE_PREFIX_PATH=${prefix}")
  run("${work}/examples/build/weft_first")
  if(NOT LAMBDAS)
    run("${work}/examples/build/weft_kernel" kv_cache_write)
  endif()
endif()
file(REMOVE_RECURSE "${work}")
