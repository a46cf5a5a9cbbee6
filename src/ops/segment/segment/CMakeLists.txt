voxpace_embed_kernels(segment_pointwise pointwise.h pointwise.cl)
voxpace_embed_kernels(segment_levels levels.h levels.cl)
