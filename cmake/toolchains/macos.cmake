# macOS 13 on Apple silicon, with the headers that scripts/check_macos gathers. It compiles, but cannot link: the
# libraries that CMake finds are this system's.
set(CMAKE_SYSTEM_NAME Darwin)
set(CMAKE_SYSTEM_VERSION 22)
set(CMAKE_SYSTEM_PROCESSOR arm64)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_INSTALL_NAME_TOOL false)

cmake_path(SET tools NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/macos")
set(zig "${tools}/zig/ziglang")
set(CMAKE_CXX_COMPILER "${zig}/zig" clang)
set(CMAKE_CXX_COMPILER_TARGET arm64-apple-macos13)
set(CMAKE_INCLUDE_PATH "${tools}/usr/include")

# CMake leaves this system's /usr/include off the command line, as one of these folders has that ending.
set(CMAKE_CXX_FLAGS_INIT -nostdinc)
foreach(folder "${zig}/lib/libcxx/include" "${zig}/lib/libcxxabi/include" "${zig}/lib/include"
               "${zig}/lib/libc/include/any-darwin-any" "${tools}/usr/include")
  string(APPEND CMAKE_CXX_FLAGS_INIT " -isystem ${folder}")
endforeach()

# libc++ as Apple sets it up, so that it refuses what the system's copy of the library is too old for.
foreach(setting ABI_VERSION=1 ABI_NAMESPACE=__1 HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE PSTL_BACKEND_SERIAL
                ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE HAS_FILESYSTEM HAS_LOCALIZATION
                HAS_MONOTONIC_CLOCK HAS_RANDOM_DEVICE HAS_TERMINAL HAS_THREADS HAS_UNICODE HAS_WIDE_CHARACTERS
                HAS_VENDOR_AVAILABILITY_ANNOTATIONS)
  string(APPEND CMAKE_CXX_FLAGS_INIT " -D_LIBCPP_${setting}")
endforeach()
