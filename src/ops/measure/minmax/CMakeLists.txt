set(reducing ${prelude}/nan_extremes.cl gpu/geometry.h gpu/extremes.cl)
voxpace_embed_kernels(minmax_rows ${reducing} gpu/rows.cl)
voxpace_embed_kernels(minmax_columns ${reducing} gpu/columns.cl)
voxpace_embed_kernels(minmax_merge ${reducing} gpu/merge.cl)
