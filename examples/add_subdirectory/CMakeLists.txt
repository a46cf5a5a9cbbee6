# A project that keeps voxpace's sources in a folder, such as a Git submodule.
cmake_minimum_required(VERSION 3.25)
project(with_add_subdirectory LANGUAGES CXX)

add_subdirectory(../.. voxpace EXCLUDE_FROM_ALL)

add_executable(quick_start ../quick_start.cpp)
target_link_libraries(quick_start PRIVATE voxpace::voxpace)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  add_executable(cuda_interop ../cuda_interop.cu)
  target_link_libraries(cuda_interop PRIVATE voxpace::voxpace)
endif()
