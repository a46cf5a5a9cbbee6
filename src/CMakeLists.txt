add_library(voxpace STATIC)
add_library(voxpace::voxpace ALIAS voxpace)
target_compile_features(voxpace PUBLIC cxx_std_20)
target_include_directories(voxpace PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>"
                                          "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
target_link_libraries(voxpace PRIVATE $<BUILD_INTERFACE:voxpace_internal> fmt::fmt hwy::hwy TBB::tbb Threads::Threads
                                      ${voxpace_zstd} ZLIB::ZLIB ${CMAKE_DL_LIBS})
FetchContent_MakeAvailable(tsl-robin-map)
target_link_libraries(voxpace PUBLIC $<BUILD_INTERFACE:tsl::robin_map>)

# Each Highway target compiles the CPU kernels once more. Keep AVX-512 and AVX2 (or NEON) and the baseline.
target_compile_definitions(voxpace PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")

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

if(NOT SKBUILD)
  include(CMakePackageConfigHelpers)
  set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/voxpace")
  write_basic_package_version_file(voxpaceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
  install(TARGETS voxpace EXPORT voxpaceTargets)
  install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/voxpace" TYPE INCLUDE)
  install(EXPORT voxpaceTargets NAMESPACE voxpace:: DESTINATION "${package_folder}")
  install(FILES "${PROJECT_SOURCE_DIR}/cmake/voxpaceConfig.cmake"
                "${CMAKE_CURRENT_BINARY_DIR}/voxpaceConfigVersion.cmake" DESTINATION "${package_folder}")
endif()
