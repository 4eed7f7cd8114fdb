# Installs the build in BUILD, moves the prefix, then builds and runs the consumer against it in
# WORK. OPTIONS go to the consumer's configuration.
file(REMOVE_RECURSE "${WORK}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${BUILD}" --prefix "${WORK}/first"
                OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${WORK}/first" "${WORK}/moved prefix")

execute_process(COMMAND "${CMAKE_COMMAND}" -S "${CMAKE_CURRENT_LIST_DIR}" -B "${WORK}/build"
                        "-DCMAKE_PREFIX_PATH=${WORK}/moved prefix" "-DLAMBDAS=${LAMBDAS}" ${OPTIONS}
                COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${CMAKE_COMMAND}" --build "${WORK}/build" COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND "${WORK}/build/consumer" COMMAND_ERROR_IS_FATAL ANY)

if(LAMBDAS)
  execute_process(COMMAND "${WORK}/build/consumer_reversed" COMMAND_ERROR_IS_FATAL ANY)
  execute_process(COMMAND "${CMAKE_COMMAND}" --build "${WORK}/build" --target host_only_call
                  RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(NOT failed OR NOT log MATCHES "error[^\n]*only_on_the_host")
    message(FATAL_ERROR "A call to a host-only function was not a compile error:\n${log}")
  endif()
endif()
