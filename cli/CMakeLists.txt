find_package(CLI11 2.1 CONFIG REQUIRED)
find_package(nlohmann_json 3.9 CONFIG REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(voxpace_cli ${sources})
set_target_properties(voxpace_cli PROPERTIES OUTPUT_NAME voxpace)
target_link_libraries(voxpace_cli PRIVATE voxpace_io voxpace_internal voxpace_bench CLI11::CLI11
                                          nlohmann_json::nlohmann_json)
if(MSVC)
  target_sources(voxpace_cli PRIVATE windows/voxpace.manifest)
elseif(WIN32)
  enable_language(RC)
  target_sources(voxpace_cli PRIVATE windows/voxpace.rc)
endif()
# Nothing here is hot, and optimising those two header libraries takes longer than building our own.
set_source_files_properties(main.cpp json.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON
                            COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang>:-O0>)
