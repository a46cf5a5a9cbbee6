voxpace_embed_kernels(flow_costs ../gpu/prelude/packed_bytes.cl geometry.h quads.cl totals.cl costs.cl)
