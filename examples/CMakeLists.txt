add_executable(weft_demo)
weft_add_sources(weft_demo LAMBDAS demo.cpp)
target_link_libraries(weft_demo PRIVATE weft_copy_race)

add_executable(weft_first)
weft_add_sources(weft_first LAMBDAS first.cpp)

if(WEFT_BUILD_TESTS)
  add_test(NAME Examples.Demo COMMAND weft_demo)
  set_tests_properties(Examples.Demo PROPERTIES RUN_SERIAL ON)
  add_test(NAME Examples.First COMMAND weft_first)
  set_tests_properties(Examples.First PROPERTIES PASS_REGULAR_EXPRESSION "^-0.5 1 4 5 \n0.5 9")
  add_test(NAME Examples.TheReadmeShowsFirst
           COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_readme.cmake")
endif()
