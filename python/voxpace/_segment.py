"""From an image to the labels of its objects."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from voxpace._arguments import given_spacing, integer, real
from voxpace._arrays import AnyArray, give, take
from voxpace._context import DeviceLike, context_for
from voxpace._core import segment as _native

__all__ = ["Segmentation", "segment"]


@dataclass(frozen=True)
class Segmentation:
    """What `segment` found."""

    labels: AnyArray
    """int32 ids from 1 to ``count``, and 0 elsewhere, in an array of the image's kind."""
    count: int
    """The number of objects."""
    threshold: float
    """The threshold that was used. It is NaN if none was given and nothing stands out of the noise."""
    diameter: float
    """The typical width that was used, in the unit of ``spacing``. It can be NaN in the same way."""


def segment(
    image: AnyArray,
    *,
    diameter: float | None = None,
    threshold: float | None = None,
    dark: bool = False,
    split: bool = True,
    min_size: int | None = None,
    spacing: float | Iterable[float] | None = None,
    device: DeviceLike = "auto",
) -> Segmentation:
    """Finds the bright, roughly convex objects of a picture or a volume, such as nuclei, beads or grains.

    No option needs setting. NaN and infinities count as background.

    Args:
        image: One channel, with two or three axes. A volume whose first or last axis has 2 to 4 samples
            could be a picture's channels, so it is refused unless ``spacing`` is given.
        diameter: A typical object's width, in the unit of ``spacing``. By default it is measured.
        threshold: No sample dimmer than this belongs to an object, once the background has been levelled
            to its median. By default it is found from the image.
        dark: Whether the objects are darker than their background.
        split: Whether to separate objects that touch.
        min_size: The fewest samples in an object. By default about a tenth of a typical object's.
        spacing: The distance between samples: one value, or one for each axis.
        device: A name or a `Context`; by default where ``image`` is.

    Returns:
        A `Segmentation`. Give its ``labels`` to `label_stats` to measure the objects.

    >>> y, x = np.mgrid[:60, :80]
    >>> touching = (np.hypot(y - 30, x - 30) < 11) | (np.hypot(y - 30, x - 49) < 11)
    >>> vp.segment(100 + 50 * touching).count
    2
    """
    context = context_for(device)
    data = take(image, "image", context)
    options = _native.Options(
        None if diameter is None else real(diameter, "diameter"),
        None if threshold is None else real(threshold, "threshold"),
        bool(dark),
        bool(split),
        None if min_size is None else integer(min_size, "min_size"),
        given_spacing(spacing, len(data.shape)),
    )
    found = _native.segment(context.native, data, options)
    return Segmentation(give(found.labels, image), found.count, found.threshold, found.diameter)
