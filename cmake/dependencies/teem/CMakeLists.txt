# The part of Teem that reads NRRD. Its own CMakeLists.txt needs an old CMake, and cannot cross-compile.
# scripts/dependencies sets SOURCE.
cmake_minimum_required(VERSION 3.25)
project(teem LANGUAGES C)

find_package(ZLIB REQUIRED)
set(headers "${PROJECT_BINARY_DIR}/teem")
file(WRITE "${headers}/airExistsConf.h" "#define AIR_EXISTS_MACRO_FAILS 1\n")
foreach(part air biff hest nrrd)
  file(GLOB files "${SOURCE}/src/${part}/*.c")
  list(APPEND sources ${files})
  file(COPY "${SOURCE}/src/${part}/" DESTINATION "${headers}" FILES_MATCHING PATTERN *.h)
endforeach()
# Without this, the headers ask for a DLL.
file(READ "${SOURCE}/src/air/air.h" air)
file(WRITE "${headers}/air.h" "#define TEEM_STATIC 1\n${air}")
add_library(teem ${sources})
target_compile_definitions(teem PRIVATE TEEM_STATIC TEEM_DIO=0 TEEM_QNANHIBIT=1 TEEM_ZLIB)
target_include_directories(teem PRIVATE "${PROJECT_BINARY_DIR}" "${SOURCE}/include")
target_link_libraries(teem PRIVATE ZLIB::ZLIB)
# voxpace has it read and write headers, never data.
target_compile_options(teem PRIVATE -O0)
install(TARGETS teem)
install(DIRECTORY "${headers}" TYPE INCLUDE)
