voxpace_embed_kernels(segment_pointwise pointwise.h pointwise.cl)
