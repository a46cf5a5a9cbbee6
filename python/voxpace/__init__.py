"""From an image to a table of its objects: filter, segment and measure, on CUDA, OpenCL or the CPU.

Every function takes NumPy, CuPy, PyTorch and other DLPack arrays without a copy, and a ``device``: a name
such as ``"cuda"``, or a `Context`. By default the work runs where the data is: see `to_device`.
"""

from voxpace import _core, _nvrtc
from voxpace._arrays import *
from voxpace._compare import *
from voxpace._components import *
from voxpace._context import *
from voxpace._device_array import *
from voxpace._diff import *
from voxpace._distance import *
from voxpace._errors import *
from voxpace._features import *
from voxpace._filter_labels import *
from voxpace._flow import *
from voxpace._gaussfit import *
from voxpace._gaussian import *
from voxpace._histogram import *
from voxpace._label_partials import *
from voxpace._labels import *
from voxpace._median import *
from voxpace._minmax import *
from voxpace._morphology import *
from voxpace._pacer import *
from voxpace._peaks import *
from voxpace._segment import *
from voxpace._watershed import *

__version__ = _core.version

for _folder in _nvrtc.installed_folders():
    _core.add_nvrtc_folder(_folder)
