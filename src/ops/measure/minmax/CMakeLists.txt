set(reducing ${prelude}/nan_extremes.cl geometry.h extremes.cl)
voxpace_embed_kernels(minmax_rows ${reducing} rows.cl)
voxpace_embed_kernels(minmax_columns ${reducing} columns.cl)
voxpace_embed_kernels(minmax_merge ${reducing} merge.cl)
