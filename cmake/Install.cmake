# What `cmake --install` writes. A wheel has its own rules, in python/CMakeLists.txt.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/voxpace")

# Installs a target so that it finds our shared libraries, wherever the installed tree is moved.
function(voxpace_install target folder)
  install(TARGETS ${target} ${ARGN})
  if(BUILD_SHARED_LIBS)
    file(RELATIVE_PATH to_libraries "${folder}" "${CMAKE_INSTALL_FULL_LIBDIR}")
    set_property(TARGET ${target} APPEND PROPERTY INSTALL_RPATH
                 "$<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>/${to_libraries}")
  endif()
endfunction()

foreach(library voxpace voxpace_io)
  if(TARGET ${library})
    voxpace_install(${library} "${CMAKE_INSTALL_FULL_LIBDIR}" EXPORT ${library}Targets)
    install(EXPORT ${library}Targets NAMESPACE voxpace:: DESTINATION "${package_folder}")
  endif()
endforeach()
if(VOXPACE_BUILD_CLI)
  voxpace_install(voxpace_cli "${CMAKE_INSTALL_FULL_BINDIR}")
endif()

if(TARGET voxpace_io)
  get_target_property(io_packages voxpace_io voxpace_packages)
  install(DIRECTORY cmake/modules DESTINATION "${package_folder}")
else()
  set(left_out REGEX "/voxpace/io(\\.hpp)?$" EXCLUDE)
endif()
install(DIRECTORY include/voxpace TYPE INCLUDE ${left_out})

get_target_property(library_type voxpace TYPE)
configure_file(cmake/voxpaceConfig.cmake.in package/voxpaceConfig.cmake @ONLY)
write_basic_package_version_file(package/voxpaceConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY "${PROJECT_BINARY_DIR}/package/" DESTINATION "${package_folder}")
install(FILES cmake/CudaStandard.cmake DESTINATION "${package_folder}")
