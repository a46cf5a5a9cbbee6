"""Made pairs of frames whose true flow is known."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage


def fractal_textures(shape: tuple[int, ...]) -> list[Any]:
    """One random texture with detail at several scales, with the channels of ``shape``. It tiles."""
    noise = np.random.default_rng(0).normal(size=(512, 512, *shape[2:]))
    layers = (sigma * ndimage.gaussian_filter(noise, sigma, mode="wrap", axes=(0, 1)) for sigma in (1, 3, 9))
    return [128 + 50 * sum(layers)]


def sampled(texture: Any, places: Any, order: int) -> Any:
    planes = np.moveaxis(np.atleast_3d(texture), 2, 0)
    values = [ndimage.map_coordinates(plane, places, float, order, "reflect") for plane in planes]
    return np.stack(values, -1).reshape(places.shape[1], *texture.shape[2:])


def moving_shapes(
    textures: Sequence[Any],
    shape: tuple[int, ...],
    *,
    seed: int,
    most_motion: float,
    shapes: int,
    noise: float = 1.5,
    order: int = 1,
) -> tuple[Any, Any, Any]:
    """Two uint8 frames and their flow. A background and lobed shapes each shift, turn and stretch, hiding one
    another, and the light changes by up to 3%."""
    random = np.random.default_rng(seed)
    grid = np.indices(shape, float).reshape(2, -1)
    frames = np.zeros((2, grid.shape[1], *textures[0].shape[2:]))
    flow = np.zeros_like(grid)
    for layer in range(shapes + 1):
        texture = textures[int(random.integers(len(textures)))]
        centre = np.multiply(shape, random.random(2) if layer else 0.5)[:, None]
        origin = (random.uniform(0.35, 0.65, 2) * texture.shape[:2])[:, None]
        radii = random.uniform(0.05, 0.2, (2, 1)) * min(shape)
        shift = random.uniform(-most_motion, most_motion, (2, 1)) / (1 if layer else 2)
        warp = np.eye(2) + random.normal(
            0, most_motion / 3 / (4 * radii.max() if layer else max(shape)), (2, 2)
        )
        phase = random.uniform(0, 2 * np.pi)
        for time, frame in enumerate(frames):
            places = np.linalg.inv(warp) @ (grid - centre - shift) if time else grid - centre
            shown = np.flatnonzero((abs(places) < 1.2 * radii).all(0) | (layer == 0))
            if layer:
                y, x = places[:, shown] / radii
                shown = shown[np.hypot(y, x) < 1 + 0.2 * np.sin(3 * np.arctan2(y, x) + phase)]
            frame[shown] = sampled(texture, places[:, shown] + origin, order)
            if time == 0:
                flow[:, shown] = (warp - np.eye(2)) @ places[:, shown] + shift
    frames[1] *= random.uniform(0.97, 1.03)
    frames += random.normal(0, noise, frames.shape)
    a, b = frames.round().clip(0, 255).astype(np.uint8).reshape(2, *shape, *frames.shape[2:])
    return a, b, flow[::-1].T.reshape(*shape, 2)
