# File formats, apart from the library so that its users link none of these.
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake/modules")
find_package(PNG REQUIRED)
find_package(JPEG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(pugixml CONFIG REQUIRED)
find_package(ISAL REQUIRED)

voxpace_add_library(voxpace_io io)
set_property(TARGET voxpace_io PROPERTY voxpace_packages PNG JPEG TIFF pugixml ISAL) # for the installed package
target_compile_definitions(voxpace_io PRIVATE HAVE_ZLIB)
target_link_libraries(voxpace_io PUBLIC voxpace
                      PRIVATE $<BUILD_INTERFACE:voxpace_internal> fmt::fmt PNG::PNG JPEG::JPEG TIFF::TIFF
                              pugixml::pugixml ZLIB::ZLIB ISAL::isal)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.cpp)

# Some package managers lack these two. Without one, left_out.cpp takes the place of its format's folder.
macro(voxpace_add_optional_format format folder package library)
  find_package(${package})
  if(${package}_FOUND)
    set_property(TARGET voxpace_io APPEND PROPERTY voxpace_packages ${package})
    target_link_libraries(voxpace_io PRIVATE ${package}::${library})
  else()
    message(WARNING "The library ${library} was not found, so this build will not read or write ${format} files.")
    list(FILTER sources EXCLUDE REGEX "^${folder}/")
    set_property(SOURCE left_out.cpp APPEND PROPERTY COMPILE_DEFINITIONS VOXPACE_WITHOUT_${format})
  endif()
endmacro()
voxpace_add_optional_format(NIFTI nifti Nifti nifti2)
voxpace_add_optional_format(NRRD nrrd Teem teem)
target_sources(voxpace_io PRIVATE ${sources})

# scripts/fuzz builds this. Here it only gets a compile command, for clang-tidy and editors.
add_library(voxpace_fuzz OBJECT EXCLUDE_FROM_ALL "${PROJECT_SOURCE_DIR}/fuzz/parsers.cpp")
target_link_libraries(voxpace_fuzz PRIVATE voxpace_io voxpace_internal)
