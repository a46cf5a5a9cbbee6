set(runs ${prelude}/stale_peek.cl grid.h values.h gpu/words.cl runs.h)
voxpace_embed_kernels(component_runs ${runs} union_find.h links.h gpu/runs.cl gpu/unite.cl)
voxpace_embed_kernels(component_paint ${runs} gpu/paint.cl)
voxpace_embed_kernels(component_blocks ${runs} gpu/blocks.cl)
