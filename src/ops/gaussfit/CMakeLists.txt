voxpace_embed_kernels(gaussfit_coadd gpu/parameters.h gpu/coadd.cl)
voxpace_embed_kernels(gaussfit_search ${prelude}/reciprocal.cl gpu/parameters.h fit.h gpu/line_sums.cl gpu/search.cl)
