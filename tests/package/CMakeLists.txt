# A consumer of the installed package. It enables a GPU compiler only if LAMBDAS is on.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(weft 0.1 REQUIRED)

if(NOT LAMBDAS)
  add_executable(consumer source_only.cpp)
  target_link_libraries(consumer PRIVATE weft::weft)
  return()
endif()

enable_language(${weft_BACKEND})
set_source_files_properties(gpu_side.cpp host_only_call.cpp PROPERTIES LANGUAGE ${weft_BACKEND})
add_library(gpu_side OBJECT gpu_side.cpp)
add_library(cpu_side OBJECT cpu_side.cpp)
add_library(host_only_call OBJECT EXCLUDE_FROM_ALL host_only_call.cpp)
add_executable(consumer $<TARGET_OBJECTS:gpu_side> $<TARGET_OBJECTS:cpu_side>)
add_executable(consumer_reversed $<TARGET_OBJECTS:cpu_side> $<TARGET_OBJECTS:gpu_side>)
set_target_properties(consumer consumer_reversed PROPERTIES LINKER_LANGUAGE ${weft_BACKEND})
foreach(target IN ITEMS gpu_side cpu_side host_only_call consumer consumer_reversed)
  target_link_libraries(${target} PRIVATE weft::weft)
endforeach()
