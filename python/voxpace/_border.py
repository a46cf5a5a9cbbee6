"""The border modes that the filters share."""

from __future__ import annotations

from typing import Any, Literal

from voxpace._arguments import one_or_each, text

Mode = Literal["reflect", "mirror", "nearest", "wrap", "constant"]


def mode_list(value: Any) -> list[str]:
    """One mode for all axes, or one each. The library checks the names."""
    return one_or_each(value, "mode", text)
