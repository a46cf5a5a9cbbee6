# The core's dependencies: the system's copy where there is one, or else a pinned download.
include(FetchContent)

# conda's compiler brings its own C library, and cannot use the libraries in /usr.
string(FIND "${CMAKE_CXX_COMPILER}" "$ENV{CONDA_PREFIX}/" conda_position)
set(voxpace_in_conda OFF)
if(DEFINED ENV{CONDA_PREFIX} AND conda_position EQUAL 0)
  set(voxpace_in_conda ON)
  list(APPEND CMAKE_PREFIX_PATH "$ENV{CONDA_PREFIX}")
  list(APPEND CMAKE_IGNORE_PREFIX_PATH / /usr /usr/local)
endif()

set(FMT_INSTALL ON)
set(HWY_ENABLE_CONTRIB OFF CACHE BOOL "")
set(HWY_ENABLE_EXAMPLES OFF CACHE BOOL "")
set(HWY_ENABLE_TESTS OFF CACHE BOOL "")
set(TBB_TEST OFF CACHE BOOL "")
set(TBB_STRICT OFF CACHE BOOL "")
set(ZLIB_BUILD_EXAMPLES OFF CACHE BOOL "")
set(ZSTD_BUILD_PROGRAMS OFF CACHE BOOL "")
set(ZSTD_BUILD_SHARED OFF CACHE BOOL "")
set(ZSTD_BUILD_TESTS OFF CACHE BOOL "")
FetchContent_Declare(fmt GIT_REPOSITORY https://github.com/fmtlib/fmt GIT_TAG 10.2.1 GIT_SHALLOW ON SYSTEM
                     FIND_PACKAGE_ARGS 9 CONFIG)
FetchContent_Declare(hwy GIT_REPOSITORY https://github.com/google/highway GIT_TAG 1.0.7 GIT_SHALLOW ON SYSTEM
                     FIND_PACKAGE_ARGS CONFIG)
FetchContent_Declare(TBB GIT_REPOSITORY https://github.com/uxlfoundation/oneTBB GIT_TAG v2021.13.0 GIT_SHALLOW ON SYSTEM
                     FIND_PACKAGE_ARGS CONFIG)
FetchContent_Declare(zstd GIT_REPOSITORY https://github.com/facebook/zstd GIT_TAG v1.5.6 GIT_SHALLOW ON SYSTEM
                     SOURCE_SUBDIR build/cmake FIND_PACKAGE_ARGS CONFIG)
# src makes this one available, to itself alone: nanobind would take the system's for its own, which is newer.
FetchContent_Declare(tsl-robin-map GIT_REPOSITORY https://github.com/Tessil/robin-map GIT_TAG v1.4.0 GIT_SHALLOW ON SYSTEM
                     FIND_PACKAGE_ARGS CONFIG)
FetchContent_Declare(ZLIB GIT_REPOSITORY https://github.com/madler/zlib GIT_TAG v1.3.1 GIT_SHALLOW ON SYSTEM
                     FIND_PACKAGE_ARGS)
FetchContent_MakeAvailable(fmt hwy TBB zstd ZLIB)
if(NOT TARGET ZLIB::ZLIB)
  # Not an alias, as zlib exports no target that our installed package could name.
  add_library(ZLIB::ZLIB INTERFACE IMPORTED GLOBAL)
  target_link_libraries(ZLIB::ZLIB INTERFACE zlibstatic)
endif()
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()
if(TARGET zstd::libzstd_shared)
  set(voxpace_zstd zstd::libzstd_shared)
elseif(TARGET zstd::libzstd_static)
  set(voxpace_zstd zstd::libzstd_static)
else()
  set(voxpace_zstd libzstd_static)
endif()
find_package(Threads REQUIRED)
