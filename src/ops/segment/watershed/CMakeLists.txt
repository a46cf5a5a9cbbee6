set(shared grid.h gpu/level.cl cost.h gpu/tiles.cl)
voxpace_embed_kernels(watershed_labels ${shared} gpu/labels.cl)
voxpace_embed_kernels(watershed_relax ${shared} gpu/relax.cl)
