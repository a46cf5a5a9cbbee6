cmake_minimum_required(VERSION 3.25)

file(STRINGS include/voxpace/version.hpp version_line REGEX "version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(voxpace VERSION ${version} LANGUAGES CXX)

option(VOXPACE_BUILD_CLI "Build the voxpace command" ${PROJECT_IS_TOP_LEVEL})
option(VOXPACE_BUILD_TESTS "Build the tests" OFF)
option(VOXPACE_BUILD_PYTHON "Build the Python module" OFF)
option(VOXPACE_WARNINGS_AS_ERRORS "Fail the build on a warning" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

include(GNUInstallDirs)
include(cmake/Dependencies.cmake)
include(cmake/Kernels.cmake)

# What every target of ours is compiled with: the internal headers, and warnings.
add_library(voxpace_internal INTERFACE)
target_include_directories(voxpace_internal INTERFACE src "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(voxpace_internal INTERFACE fmt::fmt)
if(NOT MSVC)
  target_compile_options(voxpace_internal INTERFACE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                         $<$<BOOL:${VOXPACE_WARNINGS_AS_ERRORS}>:-Werror>)
endif()
# GCC 12 warns falsely inside std::string at -O3 (GCC bug 105329).
target_compile_options(voxpace_internal INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)

add_subdirectory(src)
if(VOXPACE_BUILD_CLI OR VOXPACE_BUILD_TESTS)
  add_subdirectory(src/io)
  add_subdirectory(bench)
  add_subdirectory(cli)
  add_subdirectory(demo EXCLUDE_FROM_ALL)
endif()
if(VOXPACE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(VOXPACE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
