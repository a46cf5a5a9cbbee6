voxpace_embed_kernels(labels_prepare id_table.h id_table.cl prepare.cl)
