"""A card's `pixels`: which bands of the images a network sees, and which values are black and white to it."""

from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import join_names
from unitax.core.progress import SILENT, Progress
from unitax.data.check import evenly
from unitax.data.images import read_bands

_SAMPLE, _SIDE = 48, 128  # so many images are measured, each on a grid of about this side
_LEAST_SHARE = 0.25  # a band that fills less of the bands' joint range gets a range of its own


def measure_pixels(images: list[str], notes: list[str], progress: Progress = SILENT) -> dict[str, Any]:
    """Empty for ordinary 8-bit images."""
    samples = [s for s in progress.map("Reading images", _sample, evenly(images, _SAMPLE)) if s is not None]
    counts = sorted({sample.shape[1] for sample in samples})
    pixels: dict[str, Any] = {}
    bands = [0, 1, 2]
    if set(counts) - {1, 3}:
        varying = [band for band in range(counts[0]) if any(len(np.unique(s[:, band])) > 1 for s in samples)] or [0]
        bands = varying[: 3 if len(varying) > 2 else 1]
        pixels["bands"] = [band + 1 for band in bands]
        notes.append(
            f"the images have {' or '.join(map(str, counts))} bands or pages, and the network sees only "
            f"{'bands' if len(bands) > 1 else 'band'} {join_names(pixels['bands'])}. Choose others under 'pixels'."
        )
    if deep := [sample for sample in samples if sample.dtype != np.uint8]:
        columns = [np.concatenate([s[:, min(band, s.shape[1] - 1)] for s in deep]) for band in bands]
        ranges = [_range(column) for column in columns]
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        if any(top - bottom < _LEAST_SHARE * (high - low) for bottom, top in ranges):
            pixels |= {"low": [bottom for bottom, _ in ranges], "high": [top for _, top in ranges]}
        else:
            pixels |= {"low": low, "high": high}
        kinds = join_names(sorted({str(sample.dtype) for sample in deep}))
        notes.append(
            f"the images hold {kinds} values, of which {pixels['low']} is black and {pixels['high']} is white to the "
            f"network, as measured on {len(deep)} training images. Change that under 'pixels'."
        )
    return pixels


def _sample(path: str) -> np.ndarray | None:
    """[pixels, bands]"""
    try:
        stored = read_bands(path)
    except UnitaxError:
        return None  # 'data check' names it
    step = max(1, max(stored.shape[:2]) // _SIDE)
    return stored[::step, ::step].reshape(-1, stored.shape[2]).copy()


def _range(values: np.ndarray) -> tuple[float, float]:
    """From the lowest value to the highest, but for marks of no data, dead pixels and others far from the rest."""
    values = values[np.abs(values.astype(np.float64)) < 1e37]
    if not values.size:
        return 0, 1
    inner = values[(values > values.min()) & (values < values.max())]  # no data is one value, however common
    bottom, top = np.percentile(inner.astype(np.float64), [1, 99]) if inner.size else (0, 0)
    if top > bottom:
        values = values[(values >= 2 * bottom - top) & (values <= 2 * top - bottom)]
    low, high = (float(f"{end:.7g}") if values.dtype.kind == "f" else int(end) for end in (values.min(), values.max()))
    return low, high if high > low else low + max(1, abs(low))
