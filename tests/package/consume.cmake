# Copies the consumer project to `work`, a new folder outside the checkout, and defines the functions
# that build it there. OPTIONS go to its configuration, and LAMBDAS=ON gives it a GPU compiler.
execute_process(COMMAND mktemp -d OUTPUT_VARIABLE work OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(COPY "${CMAKE_CURRENT_LIST_DIR}/" DESTINATION "${work}/consumer")

macro(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endmacro()

# Fails if weft leaks a flag to the consumer's compiler. The consumer may get only the flags that it
# asked for, those that CMake always gives, and those that docs/building.md states.
function(check_flags)
  file(READ "${work}/build/compile_commands.json" commands)
  string(JSON command GET "${commands}" 0 command)
  string(REGEX MATCHALL " -[^ ]+" flags "${command}")
  list(TRANSFORM flags STRIP)
  list(FILTER flags EXCLUDE REGEX
       "^-(o|c|x|isystem.*|forward-unknown-to-host-compiler|D__HIP_ROCclr__=1|-cuda-host-only)$")
  list(FILTER flags EXCLUDE REGEX "^--(generate-code|offload-arch|options-file)|^-arch=")
  list(FILTER flags EXCLUDE REGEX "^-I.*/include$|^-std=(c|gnu)\\+\\+20$")
  list(FILTER flags EXCLUDE REGEX "^--(extended-lambda|expt-relaxed-constexpr|diag-error=.*)$")
  foreach(flag IN LISTS flags)
    string(FIND "${OPTIONS}" "${flag}" asked_for)
    if(asked_for EQUAL -1)
      message(FATAL_ERROR "weft gave the consumer ${flag}:\n${command}")
    endif()
  endforeach()
endfunction()

# Configures the project in `source` and builds `target`. Further arguments go to its configuration.
function(build_project source build target)
  cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
  execute_process(COMMAND "${CMAKE_COMMAND}" -S "${source}" -B "${build}" ${OPTIONS} ${ARGN}
                  COMMAND_ERROR_IS_FATAL ANY)
  run("${CMAKE_COMMAND}" --build "${build}" --target ${target} --parallel ${cores})
endfunction()

# Builds and runs the consumer, which prints the version and the backend that it was linked with.
function(consume)
  build_project("${work}/consumer" "${work}/build" all ${ARGN})
  check_flags()
  run("${work}/build/consumer" OUTPUT_VARIABLE printed)
  file(READ "${work}/build/reported" reported)
  if(NOT printed STREQUAL reported OR NOT printed MATCHES "^[0-9.]+ (CUDA|HIP|HOST)$")
    message(FATAL_ERROR "The library is \"${printed}\", but CMake was told \"${reported}\"")
  endif()
endfunction()
