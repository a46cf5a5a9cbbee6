# The part of nifti_clib that reads NIfTI-1 and NIfTI-2, as one library.
# scripts/dependencies sets SOURCE.
cmake_minimum_required(VERSION 3.25)
project(nifticlib LANGUAGES C)

find_package(ZLIB REQUIRED)
add_library(nifti2 "${SOURCE}/nifti2/nifti2_io.c" "${SOURCE}/znzlib/znzlib.c")
target_compile_definitions(nifti2 PRIVATE HAVE_ZLIB)
target_include_directories(nifti2 PRIVATE "${SOURCE}/znzlib")
target_link_libraries(nifti2 PRIVATE ZLIB::ZLIB)
file(GLOB headers "${SOURCE}/nifti2/nifti[12]*.h" "${SOURCE}/znzlib/*.h")
install(TARGETS nifti2)
install(FILES ${headers} DESTINATION include/nifti)
