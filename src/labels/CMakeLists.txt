voxpace_embed_kernels(labels_prepare id_table.h id_table.cl prepare.cl)
voxpace_embed_kernels(labels_strips id_table.h id_table.cl values.cl ledger.h ledger.cl strips.h strips.cl)
voxpace_embed_kernels(labels_bricks ../gpu/prelude/warp_reduce.cl ../gpu/prelude/cache_hints.cl
                      id_table.h id_table.cl values.cl ledger.h ledger.cl bricks.h share.cl bricks.cl)
voxpace_embed_kernels(labels_settle tally.h ledger.h ledger.cl settle.cl)
voxpace_embed_kernels(labels_median id_table.h id_table.cl values.cl median.h median.cl)
