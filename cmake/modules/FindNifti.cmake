# Debian's NIFTIConfig.cmake names files that its package lacks, so look for the library itself.
include("${CMAKE_CURRENT_LIST_DIR}/PlainLibrary.cmake")
voxpace_find_plain_library(Nifti nifti2_io.h nifti2 nifti)
