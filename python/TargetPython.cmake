# Stands in for find_package(Python) in a build for another system's Python, which CMake cannot examine.
# VOXPACE_TARGET_PYTHON is the folder where it is installed, and Python_EXECUTABLE a command that runs it here.
execute_process(COMMAND "${Python_EXECUTABLE}" -c
                        "import sysconfig as s; print(s.get_python_version(), s.get_config_var('EXT_SUFFIX'), sep=';', end='')"
                OUTPUT_VARIABLE facts COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT facts Python_VERSION NB_SUFFIX)
set(Python_INTERPRETER_ID Python)

add_executable(Python::Interpreter IMPORTED)
add_library(Python::Module INTERFACE IMPORTED)
add_library(Python::SABIModule INTERFACE IMPORTED)
if(WIN32)
  set(NB_SUFFIX_S .pyd)
  set(Python_INCLUDE_DIRS "${VOXPACE_TARGET_PYTHON}/include")
  string(REPLACE . "" digits ${Python_VERSION})
  target_link_libraries(Python::Module INTERFACE "${VOXPACE_TARGET_PYTHON}/libs/python${digits}.lib")
  target_link_libraries(Python::SABIModule INTERFACE "${VOXPACE_TARGET_PYTHON}/libs/python3.lib")
  # Before 3.13, Python's headers know a 64-bit system only by MSVC's word.
  add_compile_definitions(MS_WIN64=)
else()
  set(NB_SUFFIX_S .abi3.so)
  set(Python_INCLUDE_DIRS "${VOXPACE_TARGET_PYTHON}/include/python${Python_VERSION}")
endif()
