add_executable(weft_replay)
weft_add_sources(weft_replay SOURCES main.cpp record.cpp recording_gpu.cpp)
target_link_libraries(weft_replay PRIVATE weft_fuzzer_cases weft_test_support weft_fused_workloads
                      weft_map_workloads weft_reduce_workloads)
string(COMPARE NOTEQUAL "${weft_backend}" HOST built_for_gpu)
target_compile_definitions(weft_replay PRIVATE "WEFT_BUILT_FOR_GPU=(${built_for_gpu}==1)")
set_target_properties(weft_replay PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/..")
