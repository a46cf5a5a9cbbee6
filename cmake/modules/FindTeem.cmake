include("${CMAKE_CURRENT_LIST_DIR}/PlainLibrary.cmake")
voxpace_find_plain_library(Teem teem/nrrd.h teem)
