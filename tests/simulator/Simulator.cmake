# Adds simulated GPUs to the tests' devices, and builds the tests' lambdas for them.
if(NOT weft_backend STREQUAL "HOST" OR NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  message(FATAL_ERROR "The simulator needs the HOST backend and sanitizers: see the sanitize preset")
endif()
find_package(Boost CONFIG REQUIRED COMPONENTS context)

set(folder "${CMAKE_CURRENT_LIST_DIR}")
weft_add_sources(weft_test_support SOURCES
  "${folder}/fiber.cpp" "${folder}/gpu.cpp" "${folder}/machine.cpp" "${folder}/shared_memory.cpp")
weft_add_sources(weft_test_cases SOURCES "${folder}/machine_test.cpp")
foreach(target IN ITEMS weft_test_cases weft_test_support)
  target_link_libraries(${target} PUBLIC Boost::context)
  target_compile_definitions(${target} PRIVATE "WEFT_SIMULATOR_PRIMITIVES=\"${folder}/primitives.hpp\"")
endforeach()
set_property(SOURCE ${lambda_sources} ${support_lambda_sources} "${folder}/machine_test.cpp"
             PROPERTY COMPILE_OPTIONS -include "${folder}/lambdas.hpp")
# Kernels from source text call back into the program.
set_target_properties(weft_tests PROPERTIES ENABLE_EXPORTS ON)
