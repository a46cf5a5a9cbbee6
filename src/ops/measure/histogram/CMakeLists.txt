set(samples ${PROJECT_SOURCE_DIR}/src/primitives/sort_key.h gpu/tiling.h gpu/samples.cl)
voxpace_embed_kernels(histogram_range ${prelude}/warp_reduce.cl ${samples} gpu/range.cl)
voxpace_embed_kernels(histogram_collect gpu/bin_rule.h ${samples} gpu/collect.cl)
voxpace_embed_kernels(histogram_count ${PROJECT_SOURCE_DIR}/src/primitives/count_cache.cl gpu/bin_rule.h
                      ${samples} gpu/count.cl)
