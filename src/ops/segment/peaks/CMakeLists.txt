voxpace_embed_kernels(peaks_search ${prelude}/stale_peek.cl ${PROJECT_SOURCE_DIR}/src/primitives/sort_key.h search.h
                      contest.h gpu/geometry.h gpu/samples.cl gpu/candidates.cl gpu/windows.cl)
voxpace_embed_kernels(peaks_list list.cl)
