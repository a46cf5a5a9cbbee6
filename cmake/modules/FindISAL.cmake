include("${CMAKE_CURRENT_LIST_DIR}/PlainLibrary.cmake")
voxpace_find_plain_library(ISAL isa-l/igzip_lib.h isal)
