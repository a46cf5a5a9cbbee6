# A project that clones voxpace when it is configured, and uses the file formats too.
cmake_minimum_required(VERSION 3.25)
project(with_fetch_content LANGUAGES CXX)

include(FetchContent)
# This clones the repository around it. Give your own project a URL, and a tag or a commit.
FetchContent_Declare(voxpace GIT_REPOSITORY "${CMAKE_CURRENT_SOURCE_DIR}/../.." GIT_TAG HEAD)
set(VOXPACE_BUILD_IO ON)
FetchContent_MakeAvailable(voxpace)

add_executable(count_objects ../count_objects.cpp)
target_link_libraries(count_objects PRIVATE voxpace::io)
