add_library(weft_fuzzer_cases OBJECT)
weft_add_sources(weft_fuzzer_cases SOURCES
  case.cpp choices.cpp coverage.cpp element.cpp evaluate.cpp graph_builder.cpp lines.cpp
  placement.cpp reduced.cpp spelling.cpp trial.cpp typing.cpp)
target_link_libraries(weft_fuzzer_cases PUBLIC weft_test_support)
# Its reference counts on each operation being rounded by itself.
target_compile_options(weft_fuzzer_cases PUBLIC -O1 -ffp-contract=off)
set_target_properties(weft_fuzzer_cases PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(weft_fuzzer)
weft_add_sources(weft_fuzzer SOURCES main.cpp)
target_link_libraries(weft_fuzzer PRIVATE weft_fuzzer_cases weft_test_support)
# Kernels for the simulator call back into the program.
set_target_properties(weft_fuzzer PROPERTIES ENABLE_EXPORTS ON
                      RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")

function(add_fuzzer_test name devices)
  add_test(NAME Fuzzer.ReachesEveryPair/${name} COMMAND weft_fuzzer --devices ${devices} --cover 100000 ${ARGN})
  set_tests_properties(Fuzzer.ReachesEveryPair/${name} PROPERTIES COST 1000
                       SKIP_REGULAR_EXPRESSION "weft_fuzzer: .*(driver|no GPU|WEFT_BACKEND)")
endfunction()

if(WEFT_TEST_ON_SIMULATOR)
  # The seeds differ, so that the two try different cases.
  add_fuzzer_test(simulated_gfx942 simulated_gfx942 --seed 1 --cases 20)
  add_fuzzer_test(simulated_sm_90 simulated_sm_90 --seed 2 --cases 20)
  add_test(NAME Fuzzer.RandomCases/simulated_gfx942
           COMMAND weft_fuzzer --devices simulated_gfx942 --seed 3 --cases 12)
  add_test(NAME Fuzzer.RandomCases/simulated_sm_90
           COMMAND weft_fuzzer --devices simulated_sm_90 --seed 4 --cases 12)
  set_tests_properties(Fuzzer.RandomCases/simulated_gfx942 Fuzzer.RandomCases/simulated_sm_90
                       PROPERTIES COST 500)
else()
  add_fuzzer_test(cpu cpu --cases 150)
  add_fuzzer_test(gpu0 gpu0,cpu)
endif()
