# voxpace_embed_kernels(<name> <file>...)
#
# Joins kernel files into `voxpace::kernels::<name>`, a gpu::KernelSource declared in "kernels/<name>.hpp".
function(voxpace_embed_kernels name)
  set(files "")
  foreach(file IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH file NORMALIZE)
    list(APPEND files "${file}")
  endforeach()
  set(stem "${PROJECT_BINARY_DIR}/generated/kernels/${name}")
  file(CONFIGURE OUTPUT "${stem}.hpp" @ONLY CONTENT [[
#pragma once
#include "backend/kernel.hpp"
namespace voxpace::kernels {
extern const gpu::KernelSource @name@;
}
]])
  set_property(GLOBAL APPEND PROPERTY voxpace_kernel_names ${name})
  set_property(GLOBAL PROPERTY voxpace_kernel_files_${name} ${files})
endfunction()

# Adds every embedded kernel source to a target of the calling directory.
function(voxpace_link_kernels target)
  set(script "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedKernels.cmake")
  get_property(names GLOBAL PROPERTY voxpace_kernel_names)
  set(definitions "")
  foreach(name IN LISTS names)
    get_property(files GLOBAL PROPERTY voxpace_kernel_files_${name})
    set(output "${PROJECT_BINARY_DIR}/generated/kernels/${name}.inc")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${CMAKE_COMMAND}" "-Dname=${name}" "-Dfiles=${files}" "-Doutput=${output}" -P "${script}"
      DEPENDS ${files} "${script}"
      VERBATIM)
    target_sources(${target} PRIVATE "${output}")
    string(APPEND definitions "#include \"kernels/${name}.inc\"\n")
  endforeach()
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/generated/kernels.cpp" CONTENT "${definitions}")
  target_sources(${target} PRIVATE "${PROJECT_BINARY_DIR}/generated/kernels.cpp")
endfunction()
