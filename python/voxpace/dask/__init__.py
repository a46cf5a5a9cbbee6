"""``voxpace.dask`` runs the operations on Dask arrays, on one machine or a cluster.

These functions take the arguments of their namesakes in `voxpace`, and are lazy. Each worker resolves
``device`` for itself, so ``device="gpu"`` uses whichever GPU that worker sees.
"""

from voxpace.dask._components import *
from voxpace.dask._distance import *
from voxpace.dask._filter_labels import *
from voxpace.dask._filters import *
from voxpace.dask._gaussian import *
from voxpace.dask._histogram import *
from voxpace.dask._peaks import *
from voxpace.dask._reductions import *
