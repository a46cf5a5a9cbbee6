voxpace_embed_kernels(flow_costs ${prelude}/packed_bytes.cl geometry.h quads.cl totals.cl costs.cl)
