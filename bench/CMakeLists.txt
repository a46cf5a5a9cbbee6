# The cases of `voxpace bench`. An object library, because each file registers its own.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(voxpace_bench OBJECT ${sources})
target_include_directories(voxpace_bench PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(voxpace_bench PUBLIC voxpace voxpace_internal)

add_executable(gaussfit_rates EXCLUDE_FROM_ALL rates/gaussfit.cpp)
target_link_libraries(gaussfit_rates PRIVATE voxpace_bench)
