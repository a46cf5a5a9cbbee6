find_package(GTest CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS */*_test.cpp */reference*.cpp support/*.cpp)
add_executable(voxpace_tests ${sources})
target_include_directories(voxpace_tests PRIVATE .)
target_link_libraries(voxpace_tests PRIVATE voxpace_io hwy::hwy GTest::gtest ${CMAKE_DL_LIBS})
target_compile_definitions(voxpace_tests PRIVATE VOXPACE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The references need some optimisation, but building the tests should not take longer than running them.
target_compile_options(voxpace_tests PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU,Clang>,$<CONFIG:Release>>:-O1>)

add_test(NAME voxpace_tests COMMAND voxpace_tests)
