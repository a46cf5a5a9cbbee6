voxpace_embed_kernels(minmax_rows geometry.h extremes.cl rows.cl)
voxpace_embed_kernels(minmax_columns geometry.h extremes.cl columns.cl)
voxpace_embed_kernels(minmax_merge geometry.h extremes.cl merge.cl)
