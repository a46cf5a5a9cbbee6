voxpace_embed_kernels(filter_labels ${prelude}/stale_peek.cl ${PROJECT_SOURCE_DIR}/src/primitives/count_cache.cl
                      slots.h gpu/lookup.cl gpu/measure.cl gpu/paint.cl)
