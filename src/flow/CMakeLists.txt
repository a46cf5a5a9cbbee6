voxpace_embed_kernels(flow_costs ../gpu/prelude/packed_bytes.cl geometry.h quads.cl totals.cl costs.cl)
voxpace_embed_kernels(flow_crowding geometry.h crowding.cl)
