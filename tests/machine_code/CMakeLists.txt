find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
if(NOT Python3_FOUND)
  message(STATUS "weft: there is no Python, so the machine code is not checked")
  return()
endif()

function(check_machine_code form target inputs)
  add_test(NAME MachineCode.${form}/${target}
           COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py" ${form} ${target}
                   "${inputs}"
           COMMAND_EXPAND_LISTS)
  set_tests_properties(MachineCode.${form}/${target} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

# Any build can compile source text for either vendor. To save time, a GPU build checks only its own.
set(targets "")
if(NOT weft_backend STREQUAL "HIP")
  list(APPEND targets sm_80 sm_90)
endif()
if(NOT weft_backend STREQUAL "CUDA")
  list(APPEND targets gfx90a gfx942 gfx1100 gfx1201)
endif()
foreach(target IN LISTS targets)
  check_machine_code(source ${target} "$<TARGET_FILE:weft_benchmark>")
endforeach()

set(lambdas "$<FILTER:$<TARGET_OBJECTS:weft_map_workloads>,INCLUDE,/(map|layout)_workloads>"
            "$<FILTER:$<TARGET_OBJECTS:weft_reduce_workloads>,INCLUDE,/reduce_workloads\\.>")
if(weft_backend STREQUAL "CUDA" AND CMAKE_CUDA_ARCHITECTURES STREQUAL "90")
  check_machine_code(lambda sm_90 "${lambdas}")
elseif(weft_backend STREQUAL "HIP")
  foreach(target IN LISTS CMAKE_HIP_ARCHITECTURES)
    check_machine_code(lambda ${target} "${lambdas}")
  endforeach()
endif()
