# Linux on x86-64 with glibc 2.28, by the compiler that scripts/wheels installs.
cmake_path(SET compiler NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../../build/manylinux/compiler/bin/x86_64-conda-linux-gnu")
set(CMAKE_C_COMPILER "${compiler}-gcc")
set(CMAKE_CXX_COMPILER "${compiler}-g++")
foreach(kind EXE MODULE SHARED)
  set(CMAKE_${kind}_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -pthread -Wl,--exclude-libs,ALL")
endforeach()
