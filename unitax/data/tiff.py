"""TIFFs that are more than a picture: deep, signed or float samples, many bands, many pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from unitax.core.errors import UnitaxError

MAX_BYTES = 2 << 30  # of all bands, decoded
_ALPHA = (1, 2)  # the kinds of extra sample that are opacity; 0 is a band like any other
_GREY, _RGB = 1, 2


class Header(NamedTuple):
    size: tuple[int, int]  # (height, width)
    pages: int
    plain: bool  # one page that Pillow reads with nothing lost
    alpha: bool  # what its last band claims to be


def is_tiff(content: bytes) -> bool:
    return content[:4] in (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")


@contextmanager
def _pages(path: str | Path, content: bytes) -> Iterator[list[Any]]:
    """The pages at full size: thumbnails, a GeoTIFF's overviews and its transparency mask are left out."""
    import tifffile

    try:
        with tifffile.TiffFile(BytesIO(content)) as file:
            first, *others = (page.aspage() for page in file.pages)
            size = (first.imagelength, first.imagewidth)
            yield [first, *(p for p in others if (p.imagelength, p.imagewidth) == size and not p.is_mask)]
    except UnitaxError:
        raise
    except Exception as error:  # the decoders raise a dozen kinds
        raise UnitaxError(f"Cannot read {path}: {error}. Restore the file from its source.") from error


def tiff_header(path: str | Path, content: bytes) -> Header:
    with _pages(path, content) as pages:
        first = pages[0]
        extra = first.samplesperpixel - (3 if first.photometric == _RGB else 1)
        alpha = len(pages) == 1 and extra == 1 and any(kind in _ALPHA for kind in first.extrasamples)
        more_bands = first.photometric in (_GREY, _RGB) and extra > alpha
        plain = len(pages) == 1 and first.bitspersample <= 8 and first.sampleformat == 1 and not more_bands
        turned = plain and first.tags.valueof("Orientation", 1) > 4  # Pillow turns a TIFF as it reads it
        size = (first.imagelength, first.imagewidth)
        return Header(size[::-1] if turned else size, len(pages), plain, alpha)


def read_tiff(path: str | Path, content: bytes, most_pixels: int) -> np.ndarray:
    """[H, W, bands], page after page."""
    with _pages(path, content) as pages:
        if pages[0].imagelength * pages[0].imagewidth > most_pixels or sum(page.nbytes for page in pages) > MAX_BYTES:
            raise UnitaxError(
                f"{path} is over the limit of {most_pixels:,} pixels or {MAX_BYTES >> 30} GB. Cut it into tiles."
            )
        return np.concatenate([_bands(page) for page in pages], axis=2)


def _bands(page: Any) -> np.ndarray:
    # Axes: samples stored apart, depth, rows, columns, samples stored together.
    stored = page.asarray(squeeze=False, maxworkers=1).transpose(2, 3, 1, 0, 4)
    return stored.reshape(page.imagelength, page.imagewidth, -1)
