include(FindPackageHandleStandardArgs)

# voxpace_find_plain_library(<package> <header> <library> [<folder of the header>])
#
# The body of a find module for a library that has no CMake package. It defines the target <package>::<library>.
macro(voxpace_find_plain_library package header library)
  string(TOUPPER ${package} voxpace_upper)
  find_path(${voxpace_upper}_INCLUDE_DIR ${header} PATH_SUFFIXES ${ARGN})
  find_library(${voxpace_upper}_LIBRARY ${library})
  find_package_handle_standard_args(${package} REQUIRED_VARS ${voxpace_upper}_LIBRARY ${voxpace_upper}_INCLUDE_DIR)
  if(${package}_FOUND AND NOT TARGET ${package}::${library})
    add_library(${package}::${library} INTERFACE IMPORTED)
    target_include_directories(${package}::${library} INTERFACE "${${voxpace_upper}_INCLUDE_DIR}")
    target_link_libraries(${package}::${library} INTERFACE ${${voxpace_upper}_LIBRARY})
  endif()
endmacro()
