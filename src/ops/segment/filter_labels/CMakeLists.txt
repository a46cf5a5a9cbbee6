voxpace_embed_kernels(filter_labels ${prelude}/stale_peek.cl ${PROJECT_SOURCE_DIR}/src/primitives/count_cache.cl
                      slots.h gpu/lookup.cl gpu/packs.cl gpu/measure.cl gpu/paint.cl)
voxpace_embed_kernels(filter_labels_choose ${prelude}/float64_bits.cl ${PROJECT_SOURCE_DIR}/src/primitives/sort_key.h
                      slots.h gpu/choose.cl)
