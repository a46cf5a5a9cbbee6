set(id_table ${prelude}/stale_peek.cl ${PROJECT_SOURCE_DIR}/src/primitives/id_table.h
             ${PROJECT_SOURCE_DIR}/src/primitives/id_table.cl)
set(accumulator gpu/kernels/accumulator.h gpu/kernels/accumulator.cl)
set(values gpu/kernels/values.cl)
voxpace_embed_kernels(labels_find_ids ${id_table} gpu/kernels/find_ids.h gpu/kernels/find_ids.cl)
voxpace_embed_kernels(labels_sums ${id_table} ${accumulator} ${values} gpu/kernels/sums.h gpu/kernels/sums.cl)
voxpace_embed_kernels(labels_stats ${prelude}/warp_reduce.cl ${id_table} ${accumulator} ${values}
                      gpu/kernels/stats.h gpu/kernels/warp_merge.cl gpu/kernels/stats.cl)
voxpace_embed_kernels(labels_finalize ${accumulator} statistics/records.h gpu/kernels/finalize.cl)
voxpace_embed_kernels(labels_median ${id_table} ${values} statistics/median.h gpu/kernels/median.cl)
