voxpace_embed_kernels(cuda_dialect prelude/cuda.cl)
voxpace_embed_kernels(opencl_dialect prelude/opencl.cl)
voxpace_embed_kernels(prelude ../core/axis_table.h shuffle.h prelude/arrays.cl prelude/bits.cl
                      prelude/collectives.cl)
# Operations list these among their own files. Only the tests use them alone.
voxpace_embed_kernels(wide_numbers prelude/warp_reduce.cl prelude/wide_atomics.cl prelude/float_pair.cl
                      prelude/float64_bits.cl)
