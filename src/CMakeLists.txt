voxpace_add_library(voxpace voxpace)
target_compile_features(voxpace PUBLIC cxx_std_20)
voxpace_pass_on_cuda_standard(voxpace)
target_include_directories(voxpace PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                          "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(voxpace PRIVATE $<BUILD_INTERFACE:voxpace_internal> fmt::fmt hwy::hwy TBB::tbb Threads::Threads
                                      ${voxpace_zstd} ZLIB::ZLIB ${CMAKE_DL_LIBS})
FetchContent_MakeAvailable(tsl-robin-map)
target_link_libraries(voxpace PUBLIC $<BUILD_INTERFACE:tsl::robin_map>)

# Each Highway target compiles the CPU kernels once more. Keep AVX-512 and AVX2 (or NEON) and the baseline.
set(highway_targets "HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR")
if("${CMAKE_SYSTEM_PROCESSOR};${CMAKE_OSX_ARCHITECTURES}" MATCHES "aarch64|arm64|ARM64")
  # The next bit is HWY_NEON_WITHOUT_AES, a name that Highway 1.0.3 lacks.
  string(APPEND highway_targets "|HWY_NEON<<1")
  # Every such CPU has NEON, and we use no AES. This turns off Highway's choice at run time, which would add a
  # second copy of each kernel that asks for AES.
  target_compile_definitions(voxpace PRIVATE TOOLCHAIN_MISS_SYS_AUXV_H)
endif()
target_compile_definitions(voxpace PRIVATE "HWY_DISABLED_TARGETS=(~(${highway_targets}))")

# Every folder here but io is part of the library. Its CMakeLists.txt, if any, names its kernels.
set(prelude "${CMAKE_CURRENT_SOURCE_DIR}/backend/prelude")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)
list(FILTER sources EXCLUDE REGEX "^io/")
target_sources(voxpace PRIVATE ${sources})
file(GLOB_RECURSE folders CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CMakeLists.txt)
list(TRANSFORM folders REPLACE "/CMakeLists.txt" "")
list(REMOVE_ITEM folders CMakeLists.txt io)
foreach(folder IN LISTS folders)
  add_subdirectory(${folder})
endforeach()
voxpace_link_kernels(voxpace)
