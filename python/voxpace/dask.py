"""voxpace on Dask arrays, on one machine or a cluster.

These functions take the arguments of their namesakes in `voxpace`, and are lazy. Each worker resolves
``device`` for itself, so ``device="gpu"`` uses whichever GPU that worker sees.
"""

from voxpace._dask_gaussian import gaussian
from voxpace._dask_labels import label_stats, label_sums
from voxpace._dask_minmax import minmax

__all__ = ["gaussian", "label_stats", "label_sums", "minmax"]
