# File formats, apart from the library so that its users link none of these.
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_path(ISAL_INCLUDE_DIR isa-l/igzip_lib.h REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_path(TEEM_INCLUDE_DIR teem/nrrd.h REQUIRED)
find_library(TEEM_LIBRARY teem REQUIRED)
# Debian's NIFTIConfig.cmake names files that its package lacks, so look for the library itself.
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)
find_library(NIFTI_LIBRARY nifti2 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(voxpace_io STATIC ${sources})
target_include_directories(voxpace_io SYSTEM PRIVATE "${ISAL_INCLUDE_DIR}" "${NIFTI_INCLUDE_DIR}" "${TEEM_INCLUDE_DIR}")
target_compile_definitions(voxpace_io PRIVATE HAVE_ZLIB)
target_link_libraries(voxpace_io PUBLIC voxpace voxpace_internal
                      PRIVATE PNG::PNG JPEG::JPEG TIFF::TIFF pugixml::pugixml ZLIB::ZLIB
                              "${ISAL_LIBRARY}" "${NIFTI_LIBRARY}" "${TEEM_LIBRARY}")

# scripts/fuzz builds this. Here it only gets a compile command, for clang-tidy and editors.
add_library(voxpace_fuzz OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/fuzz/parsers.cpp")
target_link_libraries(voxpace_fuzz PRIVATE voxpace_io)
