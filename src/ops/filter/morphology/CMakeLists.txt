set(tile gpu/words.cl ${PROJECT_SOURCE_DIR}/src/primitives/border.h keys.h tile.h ${prelude}/packed_maxima.cl gpu/tile_buffer.cl
         gpu/access.h gpu/load_store.cl)
voxpace_embed_kernels(morphology_box ${tile} gpu/box.cl)
voxpace_embed_kernels(morphology_columns ${tile} gpu/columns.cl)
voxpace_embed_kernels(morphology_chords ${tile} gpu/chords.cl)
voxpace_embed_kernels(morphology_subtract gpu/subtract.cl)
