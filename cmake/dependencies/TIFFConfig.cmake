# The static libtiff of scripts/dependencies. CMake's own FindTIFF would leave out the codecs that it calls.
include(CMakeFindDependencyMacro)
find_dependency(JPEG)
find_dependency(ZLIB)
cmake_path(SET tiff_prefix NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../..")
if(NOT TARGET TIFF::TIFF)
  add_library(TIFF::TIFF STATIC IMPORTED)
  set_target_properties(TIFF::TIFF PROPERTIES IMPORTED_LOCATION "${tiff_prefix}/lib/libtiff.a"
                                              INTERFACE_INCLUDE_DIRECTORIES "${tiff_prefix}/include")
  target_link_libraries(TIFF::TIFF INTERFACE JPEG::JPEG ZLIB::ZLIB "${tiff_prefix}/lib/liblzma.a" "${tiff_prefix}/lib/libzstd.a")
endif()
