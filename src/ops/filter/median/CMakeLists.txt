set(samples ../../../primitives/border.h window_axis.h keys.h)
voxpace_embed_kernels(median_network ${samples} gpu/network.cl)
voxpace_embed_kernels(median_bit_planes ${samples} gpu/bit_planes.h gpu/bit_planes.cl)
voxpace_embed_kernels(median_search keys.h gpu/bit_planes.h gpu/search.cl)
