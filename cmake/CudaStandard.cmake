# Gives C++20 to the CUDA sources of whatever links a target. The installed package calls this anew, as the way
# depends on the version of CMake.
function(voxpace_pass_on_cuda_standard target)
  if(CMAKE_VERSION VERSION_LESS 3.25.2) # the first to know that nvcc has C++20
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_OPTIONS
                 "$<BUILD_INTERFACE:$<$<COMPILE_LANGUAGE:CUDA>:-std=c++20>>")
  else()
    # Without the condition, it fails in the folders of a CUDA project that have not enabled CUDA.
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_COMPILE_FEATURES
                 "$<BUILD_INTERFACE:$<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_20>>")
  endif()
endfunction()
