voxpace_embed_kernels(flow_costs ${prelude}/packed_bytes.cl ${prelude}/wide_atomics.cl ${prelude}/float_pair.cl
                      ${prelude}/float64_bits.cl gpu/geometry.h gpu/quads.cl gpu/totals.cl gpu/costs.cl)
voxpace_embed_kernels(flow_load solver/steps/brightness.h solver/gpu/load.cl)

set(steps common slope brightness images segments comparison pixel_sums matching description search choice refinement confidence
          overruling)
list(TRANSFORM steps REPLACE ".+" "solver/steps/\\0.h")
voxpace_embed_kernels(flow_steps ${prelude}/wide_atomics.cl solver/gpu/dialect.cl solver/level.h ${steps} solver/gpu/steps.cl)
