"""How an image's stored values become the 8-bit RGB that a network sees."""

from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from unitax.core.errors import UnitaxError
from unitax.core.schema import Record


def one_or_more(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_Bands = Annotated[tuple[Annotated[int, Field(ge=1)], ...], BeforeValidator(one_or_more)]
_Levels = Annotated[tuple[Annotated[float, Field(gt=-1e38, lt=1e38)], ...], BeforeValidator(one_or_more)]


class Pixels(Record):
    """Each key holds one value, or three for red, green and blue. In float32, a channel is

        floor(clip((stored[..., index] - offset) * gain, 0, 255) + 0.5)

    and 0 where that is not a number. 8-bit images only have their bands chosen.
    """

    bands: _Bands = ()  # counted from 1, as GDAL does; a TIFF's pages are bands too
    low: _Levels = ()  # becomes black
    high: _Levels = ()  # becomes white

    @model_validator(mode="after")
    def _check(self) -> Self:
        if any(len(values) not in (0, 1, 3) for values in (self.bands, self.low, self.high)):
            raise ValueError("'bands', 'low' and 'high' each take one value, or three for red, green and blue.")
        if bool(self.low) != bool(self.high):
            raise ValueError("'low' and 'high' go together.")
        if self.low and (self.offset >= np.full(3, self.high, np.float32)).any():
            raise ValueError("'low' must be less than 'high'.")
        return self

    def indices(self, count: int, what: object = "The image") -> list[int]:
        """Where red, green and blue lie among `count` stored bands, from 0."""
        if not self.bands and count not in (1, 3):
            raise UnitaxError(
                f"{what} has {count} bands or pages, and a network sees three. "
                "Choose one or three in the card, as in 'pixels: {bands: [1, 2, 3]}'."
            )
        bands = self.bands or range(1, count + 1)
        if max(bands) > count:
            raise UnitaxError(f"{what} has {count} bands, but the card's 'pixels' asks for band {max(bands)}.")
        return [band - 1 for band in bands] * (3 // len(bands))

    @property
    def offset(self) -> np.ndarray:
        """float32 [3]."""
        return np.full(3, self.low or 0, np.float32)

    @property
    def gain(self) -> np.ndarray:
        """float32 [3]."""
        return np.float32(255) / (np.full(3, self.high or 255, np.float32) - self.offset)

    def apply(self, stored: np.ndarray, what: object = "The image") -> np.ndarray:
        """[H, W] or [H, W, bands] of any type as uint8 RGB [H, W, 3]."""
        stored = np.atleast_3d(stored)
        chosen = stored.take(self.indices(stored.shape[2], what), axis=2)
        if chosen.dtype == np.uint8:
            return chosen
        if not self.low:
            raise UnitaxError(missing_range(chosen, what))
        with np.errstate(over="ignore", invalid="ignore"):
            levels = chosen.astype(np.float32)
            levels -= self.offset
            levels *= self.gain
        np.fmax(levels, 0, out=levels)  # unlike `clip`, this also replaces NaN
        np.minimum(levels, 255, out=levels)
        levels += 0.5
        return levels.astype(np.uint8)


def missing_range(stored: np.ndarray, what: object) -> str:
    finite = stored[np.isfinite(stored)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    return (
        f"{what} holds {stored.dtype} values from {low:g} to {high:g}, and nothing says which are black and white. "
        f"Give that in the dataset's card, as in 'pixels: {{low: {low:g}, high: {high:g}}}'; 'unitax data init' "
        "measures it. A model that was trained without it needs 8-bit images."
    )
