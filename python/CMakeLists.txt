find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
if(NOT nanobind_DIR)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE voxpace voxpace_internal)

# Links to the sources make this build folder importable: PYTHONPATH=build/release/python.
set(package "${CMAKE_CURRENT_BINARY_DIR}/voxpace")
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${package}")
file(GLOB old_links "${package}/*.py")
file(REMOVE ${old_links} "${package}/bin")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/voxpace" voxpace/*.py voxpace/[a-z]*)
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/voxpace/${module}" "${package}/${module}" SYMBOLIC)
endforeach()
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "${package}/bin" SYMBOLIC)

# The stubs in voxpace/_core/, against which mypy checks the package.
nanobind_add_stub(stubs MODULE voxpace._core RECURSIVE OUTPUT "${package}/_core/__init__.pyi" DEPENDS _core)

if(NOT SKBUILD)
  return()
endif()

# A wheel holds the module, the command and the libraries that they need beyond the C and C++ run time.
# An RPATH, unlike a RUNPATH, also serves the libraries' own dependencies.
set_target_properties(_core PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
set_target_properties(voxpace_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
foreach(target _core voxpace_cli)
  target_link_options(${target} PRIVATE $<$<PLATFORM_ID:Linux>:LINKER:--disable-new-dtags>)
endforeach()
install(TARGETS _core voxpace_cli RUNTIME_DEPENDENCY_SET needed LIBRARY DESTINATION voxpace RUNTIME DESTINATION voxpace/bin)
install(DIRECTORY "${package}/_core" DESTINATION voxpace)
install(RUNTIME_DEPENDENCY_SET needed DESTINATION voxpace/lib
        PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so")
