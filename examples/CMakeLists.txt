# The examples are a project of their own, built against an installed voxpace:
#
#     cmake --install build/release --prefix build/installed
#     cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=$PWD/build/installed
#     cmake --build build/examples
#
# add_subdirectory/ and fetch_content/ are projects that build voxpace themselves.
cmake_minimum_required(VERSION 3.25)
project(voxpace_examples LANGUAGES CXX)

find_package(voxpace 0.3 REQUIRED OPTIONAL_COMPONENTS io)

function(add_example source)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE voxpace::voxpace ${ARGN})
endfunction()

add_example(quick_start.cpp)

if(voxpace_io_FOUND)
  add_example(count_objects.cpp voxpace::io)
endif()

find_package(OpenCL)
if(OpenCL_FOUND)
  add_example(opencl_interop.cpp OpenCL::OpenCL)
endif()

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  enable_language(CUDA)
  file(GLOB cuda_sources *.cu)
  foreach(source IN LISTS cuda_sources)
    add_example(${source})
  endforeach()
endif()
