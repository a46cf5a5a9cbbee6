voxpace_embed_kernels(diff_index tiles.h gpu/index.cl)
voxpace_embed_kernels(diff_voxels tiles.h gpu/voxels.cl gpu/compare.cl gpu/collect.cl gpu/replace.cl)
