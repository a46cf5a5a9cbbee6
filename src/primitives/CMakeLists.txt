voxpace_embed_kernels(bit_mask bit_mask.h bit_mask.cl)
voxpace_embed_kernels(scan scan.cl)
