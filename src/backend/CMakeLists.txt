voxpace_embed_kernels(cuda_dialect prelude/cuda.cl)
voxpace_embed_kernels(opencl_dialect prelude/opencl.cl)
voxpace_embed_kernels(prelude ../core/axis_table.h shuffle.h prelude/arrays.cl prelude/collectives.cl)
