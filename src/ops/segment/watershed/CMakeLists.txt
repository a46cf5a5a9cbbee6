set(shared gpu/level.cl ${PROJECT_SOURCE_DIR}/src/primitives/sort_key.h grid.h cost.h gpu/geometry.h gpu/tiles.cl)
voxpace_embed_kernels(watershed_labels ${shared} gpu/labels.cl)
voxpace_embed_kernels(watershed_relax ${shared} gpu/relax.cl)
