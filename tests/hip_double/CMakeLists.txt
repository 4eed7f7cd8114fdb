add_library(weft_hip_double SHARED double.cpp)
set_target_properties(weft_hip_double PROPERTIES OUTPUT_NAME amdhip64)
target_include_directories(weft_hip_double SYSTEM PUBLIC "${WEFT_HIP_INCLUDE_DIR}")
target_compile_definitions(weft_hip_double PUBLIC __HIP_PLATFORM_AMD__)
target_compile_features(weft_hip_double PUBLIC cxx_std_20)
target_link_libraries(weft_hip_double PUBLIC weft_internals)
weft_enable_warnings(weft_hip_double)

# The loader must find the double before any real ROCm, in the build's flags or the environment.
string(PREPEND CMAKE_EXE_LINKER_FLAGS
       "-Wl,--disable-new-dtags \"-Wl,-rpath,${CMAKE_CURRENT_BINARY_DIR}\" ")
add_executable(weft_hip_double_tests)
weft_add_sources(weft_hip_double_tests SOURCES runtime_test.cpp)
target_link_libraries(weft_hip_double_tests PRIVATE weft_hip_double GTest::gtest_main)
gtest_discover_tests(weft_hip_double_tests ${discovery}
                     PROPERTIES ENVIRONMENT "WEFT_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/cache")
