set(common ${prelude}/packed_maxima.cl gpu/words.cl ${PROJECT_SOURCE_DIR}/src/primitives/border.h
           ${PROJECT_SOURCE_DIR}/src/primitives/sort_key.h keys.h tile.h)
set(buffered ${common} gpu/tile_buffer.cl gpu/access.h gpu/load_store.cl)
voxpace_embed_kernels(morphology_box ${buffered} gpu/box.cl)
voxpace_embed_kernels(morphology_columns ${buffered} gpu/columns.cl)
voxpace_embed_kernels(morphology_chords ${buffered} gpu/chords.cl)
voxpace_embed_kernels(morphology_cube ${common} gpu/cube.cl)
voxpace_embed_kernels(morphology_subtract gpu/subtract.cl)
