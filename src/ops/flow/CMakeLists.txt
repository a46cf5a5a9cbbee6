voxpace_embed_kernels(flow_costs ${prelude}/packed_bytes.cl gpu/geometry.h gpu/quads.cl gpu/totals.cl gpu/costs.cl)
