# Adds simulated GPUs to the tests' devices, and builds the tests' lambdas for them.
if(NOT weft_backend STREQUAL "HOST" OR NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=address")
  message(FATAL_ERROR "The simulator needs the HOST backend and sanitizers: see the sanitize preset")
endif()
find_package(Boost CONFIG REQUIRED COMPONENTS context)

set(folder "${CMAKE_CURRENT_LIST_DIR}")
weft_add_sources(weft_test_cases SOURCES
  "${folder}/fiber.cpp" "${folder}/gpu.cpp" "${folder}/machine.cpp" "${folder}/machine_test.cpp"
  "${folder}/shared_memory.cpp")
target_link_libraries(weft_test_cases PUBLIC Boost::context)
target_compile_definitions(weft_test_cases PRIVATE
                           "WEFT_SIMULATOR_PRIMITIVES=\"${folder}/primitives.hpp\"")
set_property(SOURCE ${lambda_sources} "${folder}/machine_test.cpp"
             PROPERTY COMPILE_OPTIONS -include "${folder}/lambdas.hpp")
# Kernels from source text call back into the program.
set_target_properties(weft_tests PROPERTIES ENABLE_EXPORTS ON)
