voxpace_embed_kernels(compare outcomes.h compare.cl)
