# Each example checks its own results. Those that also time themselves run while no other test does.
foreach(name IN ITEMS cross_entropy layer_norm_backward residual_rms_norm rotary heat_solver image_pipeline
                      adamw_list embedding_gather kv_cache_write masked_swiglu)
  add_test(NAME Examples.${name} COMMAND weft_kernel ${name})
  set_tests_properties(Examples.${name} PROPERTIES RUN_SERIAL ON)
endforeach()
add_test(NAME Examples.Demo COMMAND weft_demo)
set_tests_properties(Examples.Demo PROPERTIES RUN_SERIAL ON)
add_test(NAME Examples.First COMMAND weft_first)
set_tests_properties(Examples.First PROPERTIES PASS_REGULAR_EXPRESSION "^-0.5 1 4 5 \n0.5 9")
if(TARGET weft_own_kernel)
  add_test(NAME Examples.OwnKernel COMMAND weft_own_kernel)
  set_tests_properties(Examples.OwnKernel PROPERTIES PASS_REGULAR_EXPRESSION "^0 elements differ"
                                                     SKIP_REGULAR_EXPRESSION "needs a GPU")
endif()
add_test(NAME Examples.TheReadmeShowsFirst
         COMMAND "${CMAKE_COMMAND}" -P "${CMAKE_CURRENT_SOURCE_DIR}/check_readme.cmake")
