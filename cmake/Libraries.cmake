# voxpace_add_library(<target> <name>)
#
# Adds a library that users link as voxpace::<name>, from this build or from an installed copy. It is shared if
# BUILD_SHARED_LIBS is on.
function(voxpace_add_library target name)
  add_library(${target})
  add_library(voxpace::${name} ALIAS ${target})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  if(BUILD_SHARED_LIBS)
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION} WINDOWS_EXPORT_ALL_SYMBOLS ON
                          SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
    # GCC would inline no exported function otherwise.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-semantic-interposition>)
  endif()
endfunction()
