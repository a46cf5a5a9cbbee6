"""voxpace on Dask arrays, on one machine or a cluster.

These functions take the arguments of their namesakes in `voxpace`, and are lazy. Each worker resolves
``device`` for itself, so ``device="gpu"`` uses whichever GPU that worker sees.
"""

from voxpace.dask._filters import gaussian
from voxpace.dask._reductions import label_stats, label_sums, minmax

__all__ = ["gaussian", "label_stats", "label_sums", "minmax"]
