set(primitives ${PROJECT_SOURCE_DIR}/src/primitives)
set(kernels gpu/kernels)
set(id_table ${prelude}/stale_peek.cl ${primitives}/id_table.h ${primitives}/id_table.cl)
set(records statistics/wide.h statistics/records.h)
set(accumulator ${prelude}/wide_atomics.cl ${records} ${kernels}/accumulator.h ${kernels}/accumulator.cl)
set(limbs ${id_table} ${accumulator} ${kernels}/values.cl ${kernels}/limbs.cl)
set(tiles ${kernels}/tiles.h ${kernels}/tiles.cl)
set(pixels ${id_table} ${records} ${kernels}/values.cl ${tiles} ${kernels}/pixel_batch.cl)
voxpace_embed_kernels(id_list ${id_table} ${primitives}/id_list.cl)
voxpace_embed_kernels(labels_find_ids ${id_table} ids/image_rows.h ${kernels}/find_ids.h ${kernels}/find_ids.cl)
voxpace_embed_kernels(labels_sums ${prelude}/float_pair.cl ${limbs} ${kernels}/run_sums.cl ${kernels}/sums.h
                      ${kernels}/sums.cl)
voxpace_embed_kernels(labels_stats ${prelude}/warp_reduce.cl ${limbs} ${tiles} ${kernels}/tile_stats.cl
                      ${kernels}/subtile.cl ${kernels}/merge_lanes.cl ${kernels}/stats.cl)
voxpace_embed_kernels(labels_finalize_sums ${accumulator} ${kernels}/totals.cl ${kernels}/finalize_sums.cl)
voxpace_embed_kernels(labels_finalize_stats ${prelude}/float64_bits.cl ${accumulator} ${kernels}/totals.cl
                      ${kernels}/finalize_stats.cl)
voxpace_embed_kernels(labels_positions ${pixels} ${kernels}/positions.cl)
voxpace_embed_kernels(labels_quantiles ${pixels} statistics/quantiles.h ${kernels}/local_rows.cl
                      ${kernels}/quantiles.cl)
voxpace_embed_kernels(labels_surface ${prelude}/wide_atomics.cl ${id_table} statistics/surface.h
                      ${kernels}/local_rows.cl ${kernels}/surface.cl)
voxpace_embed_kernels(labels_table ${records} statistics/columns.h ${kernels}/table.cl)
