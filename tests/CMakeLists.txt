find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json 3.9 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *_test.cpp reference*.cpp support/*.cpp)
add_executable(voxpace_tests ${sources})
target_include_directories(voxpace_tests PRIVATE .)
target_link_libraries(voxpace_tests PRIVATE voxpace_io hwy::hwy GTest::gtest nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_property(SOURCE support/devices.cpp ops/diff/files_test.cpp
             PROPERTY COMPILE_DEFINITIONS VOXPACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(VOXPACE_PRECOMPILE_HEADERS)
  target_precompile_headers(voxpace_tests PRIVATE <gtest/gtest.h>)
endif()
# The references need some optimisation, but building the tests should not take longer than running them.
target_compile_options(voxpace_tests PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)

file(GLOB pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
set(blocks "${PROJECT_BINARY_DIR}/generated/manual_blocks.inc")
add_custom_command(
  OUTPUT "${blocks}"
  COMMAND "${CMAKE_COMMAND}" "-Dpages=${pages}" "-Doutput=${blocks}" -P "${CMAKE_CURRENT_SOURCE_DIR}/manual/Extract.cmake"
  DEPENDS ${pages} manual/Extract.cmake
  VERBATIM)
target_sources(voxpace_tests PRIVATE "${blocks}")

# A stand-in for the NVIDIA driver, for the tests of set-up faults.
add_library(fake_cuda SHARED fake_drivers/cuda.cpp fake_drivers/failing.cpp)
target_link_libraries(fake_cuda PRIVATE voxpace_internal)
set_target_properties(fake_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1 CXX_VISIBILITY_PRESET default
                                           LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake_cuda")

add_test(NAME voxpace_tests COMMAND voxpace_tests)
