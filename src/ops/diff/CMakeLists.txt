voxpace_embed_kernels(diff_index tiles.h index.cl)
voxpace_embed_kernels(diff_voxels tiles.h voxels.cl compare.cl collect.cl replace.cl)
