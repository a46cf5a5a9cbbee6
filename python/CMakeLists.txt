if(VOXPACE_TARGET_PYTHON)
  include(TargetPython.cmake)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
if(NOT nanobind_DIR)
  execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(nanobind CONFIG REQUIRED)

# The stable ABI takes effect with VOXPACE_TARGET_PYTHON, from Python 3.12 on.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(_core STABLE_ABI NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(_core PRIVATE voxpace voxpace_internal)

# Links to the sources make this build folder importable: PYTHONPATH=build/release/python.
set(package "${CMAKE_CURRENT_BINARY_DIR}/voxpace")
# As an expression, the folder gets no configuration's name added.
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY "$<1:${package}>")
file(GLOB old_links "${package}/*.py")
file(REMOVE ${old_links} "${package}/bin")
file(MAKE_DIRECTORY "${package}")
file(GLOB modules CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}/voxpace" voxpace/*.py voxpace/[a-z]*)
# Windows lets few users make links. Copies are enough to write the stubs.
foreach(module IN LISTS modules)
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/voxpace/${module}" "${package}/${module}" SYMBOLIC RESULT failure)
  if(failure)
    file(COPY "voxpace/${module}" DESTINATION "${package}")
  endif()
endforeach()
file(CREATE_LINK "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "${package}/bin" SYMBOLIC RESULT ignored)

# The stubs in voxpace/_core/, against which mypy checks the package.
nanobind_add_stub(stubs MODULE voxpace._core RECURSIVE OUTPUT "${package}/_core/__init__.pyi" DEPENDS _core)

# The component "wheel" is what a wheel holds besides Python's sources. A plain install leaves it out.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(programs _core)
if(VOXPACE_BUILD_CLI)
  list(APPEND programs voxpace_cli)
endif()

# Where pip builds against a Linux system's libraries, the wheel takes those beyond the C and C++ run time.
# conda's compiler points the programs at its environment's own.
if(SKBUILD AND LINUX AND NOT voxpace_in_conda)
  set(with_libraries RUNTIME_DEPENDENCY_SET needed)
  foreach(program IN LISTS programs)
    set_target_properties(${program} PROPERTIES INSTALL_RPATH "$ORIGIN/$<$<STREQUAL:${program},voxpace_cli>:../>lib")
    # An RPATH, unlike a RUNPATH, also serves the libraries' own dependencies.
    target_link_options(${program} PRIVATE LINKER:--disable-new-dtags)
  endforeach()
endif()
install(TARGETS ${programs} ${with_libraries} LIBRARY DESTINATION voxpace ${in_wheel} RUNTIME DESTINATION voxpace/bin ${in_wheel})
install(DIRECTORY "${package}/_core" DESTINATION voxpace ${in_wheel})
if(with_libraries)
  install(RUNTIME_DEPENDENCY_SET needed PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|z)\\.so"
          LIBRARY DESTINATION voxpace/lib ${in_wheel})
endif()
