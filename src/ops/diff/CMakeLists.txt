voxpace_embed_kernels(diff_index tiles.h gpu/footprint.cl gpu/index.cl)
set(common ${prelude}/packed_bytes.cl tiles.h gpu/row_aids.h gpu/voxels.cl gpu/positions.cl gpu/mask.cl)
voxpace_embed_kernels(diff_patch ${common} gpu/compare.cl gpu/collect.cl gpu/replace.cl)
voxpace_embed_kernels(diff_delta ${common} gpu/footprint.cl gpu/delta_encode.cl gpu/delta_apply.cl)
