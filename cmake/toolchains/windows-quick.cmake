# As windows.cmake, with little optimisation and no AVX-512: quick to build and slow to run.
include("${CMAKE_CURRENT_LIST_DIR}/windows.cmake")
set(CMAKE_C_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "" FORCE)
set(CMAKE_CXX_FLAGS_RELEASE "-Og -DNDEBUG -DHWY_BROKEN_TARGETS=HWY_AVX3" CACHE STRING "" FORCE)
