# Debian's zlib lacks files that its own CMakeLists.txt needs for Windows.
# scripts/dependencies sets SOURCE.
cmake_minimum_required(VERSION 3.25)
project(zlib LANGUAGES C)

file(GLOB sources "${SOURCE}/*.c")
add_library(z ${sources})
target_compile_definitions(z PRIVATE HAVE_UNISTD_H)
install(TARGETS z)
install(FILES "${SOURCE}/zlib.h" "${SOURCE}/zconf.h" TYPE INCLUDE)
