# Run by the build: writes the C++ definition of one embedded kernel source. See Kernels.cmake.
set(literals "")
foreach(file IN LISTS files)
  file(READ "${file}" text)
  # MSVC takes no literal of over 16 KB, so each paragraph is one.
  string(REPLACE "\n\n" "\n\n)kernel\" R\"kernel(" text "${text}")
  cmake_path(GET file FILENAME shown)
  string(APPEND literals "R\"kernel(#line 1 \"${shown}\"\n${text})kernel\"\n")
endforeach()
file(WRITE "${output}"
  "#include \"kernels/${name}.hpp\"\n"
  "constinit const voxpace::gpu::KernelSource voxpace::kernels::${name}{\"${name}\",\n${literals}};\n")
