# What our targets need to compile for Windows.
target_compile_definitions(voxpace_internal INTERFACE NOMINMAX WIN32_LEAN_AND_MEAN _CRT_SECURE_NO_WARNINGS)
if(MSVC)
  target_compile_options(voxpace_internal INTERFACE /utf-8 /bigobj /permissive- /Zc:__cplusplus /Zc:preprocessor)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC does not align the stack for the AVX registers that it spills (GCC bug 54412).
  target_compile_options(voxpace_internal INTERFACE -Wa,-muse-unaligned-vector-move -Wa,-mbig-obj)
endif()
