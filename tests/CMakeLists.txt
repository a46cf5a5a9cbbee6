find_package(GTest CONFIG REQUIRED)
find_package(nlohmann_json 3.9 CONFIG REQUIRED)

set(VOXPACE_TEST_FILES "." CACHE STRING "A regular expression for the test files to build")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *_test.cpp reference*.cpp)
list(FILTER sources INCLUDE REGEX "${VOXPACE_TEST_FILES}")
file(GLOB support CONFIGURE_DEPENDS support/*.cpp)
add_executable(voxpace_tests ${sources} ${support})
target_include_directories(voxpace_tests PRIVATE .)
target_link_libraries(voxpace_tests PRIVATE voxpace_io voxpace_internal hwy::hwy GTest::gtest ZLIB::ZLIB
                                            nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
set_property(SOURCE support/devices.cpp ops/diff/files_test.cpp
             PROPERTY COMPILE_DEFINITIONS VOXPACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
if(VOXPACE_PRECOMPILE_HEADERS)
  target_precompile_headers(voxpace_tests PRIVATE <gtest/gtest.h>)
endif()
# The references need some optimisation, but building the tests should not take longer than running them.
target_compile_options(voxpace_tests PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)
# Under the sanitizers, the references would take half of the tests' time.
if(CMAKE_BUILD_TYPE STREQUAL Sanitize)
  list(FILTER sources INCLUDE REGEX "/reference[^/]*$")
  set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all" SKIP_PRECOMPILE_HEADERS ON)
endif()

file(GLOB_RECURSE pages CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/*.md")
set(blocks "${PROJECT_BINARY_DIR}/generated/manual_blocks.inc")
add_custom_command(
  OUTPUT "${blocks}"
  COMMAND "${CMAKE_COMMAND}" "-Dpages=${pages}" "-Doutput=${blocks}" -P "${CMAKE_CURRENT_SOURCE_DIR}/manual/Extract.cmake"
  DEPENDS ${pages} manual/Extract.cmake
  VERBATIM)
target_sources(voxpace_tests PRIVATE "${blocks}")

# Stand-ins for the NVIDIA driver, NVRTC and the OpenCL loader, for python/tests/runtime/test_setup_faults.py.
function(add_fake_library name version)
  string(TOLOWER ${name} source)
  add_library(fake_${source} SHARED fake_drivers/${source}.cpp)
  target_link_libraries(fake_${source} PRIVATE voxpace_internal)
  set_target_properties(fake_${source} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${version} CXX_VISIBILITY_PRESET default
                                                  LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/fake_drivers")
endfunction()
if(LINUX)
  add_fake_library(cuda 1)
  add_fake_library(nvrtc 12)
  add_fake_library(OpenCL 1)
  target_sources(fake_opencl PRIVATE fake_drivers/opencl_unused.cpp)
endif()

add_test(NAME voxpace_tests COMMAND voxpace_tests)
