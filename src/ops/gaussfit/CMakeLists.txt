voxpace_embed_kernels(gaussfit_coadd geometry.h coadd.cl)
voxpace_embed_kernels(gaussfit_search ${prelude}/reciprocal.cl geometry.h fit.h row.cl search.cl)
