voxpace_embed_kernels(histogram_range ${prelude}/warp_reduce.cl gpu/tiling.h gpu/samples.cl gpu/range.cl)
voxpace_embed_kernels(histogram_count ${PROJECT_SOURCE_DIR}/src/primitives/count_cache.cl gpu/bin_rule.h
                      gpu/tiling.h gpu/samples.cl gpu/count.cl)
