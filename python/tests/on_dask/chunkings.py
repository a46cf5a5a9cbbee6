"""Hypothesis strategies for Dask arrays."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def chunkings(draw, shape):
    """Chunks of uneven sizes, some of them empty."""
    cuts = [sorted(draw(st.lists(st.integers(0, extent), max_size=3))) for extent in shape]
    return tuple(
        tuple(np.diff([0, *each, extent]).tolist()) for each, extent in zip(cuts, shape, strict=True)
    )
