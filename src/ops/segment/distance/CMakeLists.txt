set(keys ${prelude}/root.cl metric.h gpu/geometry.h gpu/keys.cl)
voxpace_embed_kernels(distance_rows ${keys} gpu/rows.cl)
voxpace_embed_kernels(distance_near ${prelude}/stale_peek.cl ${keys} gpu/bands.cl gpu/near.cl)
voxpace_embed_kernels(distance_far ${keys} gpu/bands.cl gpu/far.cl)
