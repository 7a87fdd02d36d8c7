"""Image files to arrays and back. Pillow reads the header; the faster of Pillow and OpenCV reads the pixels."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image, ImageOps

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file

MAX_PIXELS = 150_000_000
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit that counts


@contextmanager
def opened(path: str | Path) -> Iterator[tuple[Image.Image, bytes]]:
    """The file's header and its bytes. Whatever goes wrong in decoding it becomes an error that names it."""
    content = read_file(Path(path))
    try:
        with Image.open(BytesIO(content)) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture, content
    except Image.DecompressionBombError:
        raise UnitaxError(f"{path} is over the limit of {MAX_PIXELS:,} pixels. Cut it into tiles.") from None
    except (OSError, ValueError, SyntaxError, EOFError, cv2.error) as error:
        reason = "it is no image" if isinstance(error, Image.UnidentifiedImageError) else error
        raise UnitaxError(f"Cannot read {path}: {reason}. Restore the file from its source.") from error


def orientation(picture: Image.Image) -> int:
    # Asking a PNG that has no EXIF data would decode it.
    return picture.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in picture.info else 1


def read_image(path: str | Path, as_viewed: bool = True) -> np.ndarray:
    """uint8 RGB [H, W, 3], turned as its EXIF data says if `as_viewed`."""
    with opened(path) as (picture, content):
        turned = as_viewed and orientation(picture) != 1
        if picture.format == "PNG" and not turned:
            return _decode(content, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
        return to_rgb(ImageOps.exif_transpose(picture) if turned else picture)


def to_rgb(picture: Image.Image) -> np.ndarray:
    if picture.mode == "F":
        raise ValueError("its pixels are floating-point numbers; save it with 8 or 16 bits")
    if picture.mode.startswith("I"):  # Pillow would clip 16 bits at 255
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))


def read_mask(path: str | Path) -> tuple[np.ndarray, np.ndarray | None]:
    """The stored values, as [H, W] or RGB [H, W, 3] with all their bits, and a palette file's colours [n, 3]."""
    with opened(path) as (picture, content):
        if picture.format in ("JPEG", "MPO"):
            raise UnitaxError(f"{path} is a JPEG, which changes a mask's values. Export the masks again as PNG.")
        if picture.mode == "P":
            return np.asarray(picture), np.array(picture.getpalette() or [], np.uint8).reshape(-1, 3)
        if picture.mode == "1" or picture.format != "PNG":
            values = np.asarray(picture).astype(np.uint8 if picture.mode == "1" else np.asarray(picture).dtype)
        else:
            values = _decode(content, cv2.IMREAD_UNCHANGED)
            if values.ndim == 3:
                values = cv2.cvtColor(values, cv2.COLOR_BGR2RGB if values.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
        if values.ndim == 3 and values.shape[2] != 3:
            values, alpha = values[..., :3] if values.shape[2] == 4 else values[..., 0], values[..., -1]
            if alpha.min() < alpha.max() and (values == values[0, 0]).all():
                raise UnitaxError(f"{path} has its mask in the alpha channel alone. Save that channel as a grey PNG.")
        if values.dtype not in (np.uint8, np.uint16):
            if not np.array_equal(values, values.astype(np.uint16)):
                raise UnitaxError(f"{path} holds values that are not whole numbers from 0 to 65535. Is it a mask?")
            values = values.astype(np.uint16)
        return values, None


def _decode(content: bytes, flags: int) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise OSError("it is damaged or cut short")
    return pixels


def encode(pixels: np.ndarray, extension: str = ".png") -> bytes:
    """RGB [H, W, 3], or ids [H, W] of 8 or 16 bits, as a file's content."""
    stored = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if pixels.ndim == 3 else pixels
    return cv2.imencode(extension, stored, [cv2.IMWRITE_JPEG_QUALITY, 88] if extension == ".jpg" else [])[1].tobytes()


def run_lengths(*maps: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
    """Equally large maps as stretches in which none of them changes: each map's values, and the stretches' lengths.

    Masks are mostly flat, so whatever is done per stretch costs a small part of doing it per pixel.
    """
    flat = [values.ravel() for values in maps]
    changes = np.zeros(flat[0].size, bool)
    changes[0] = True
    for values in flat:
        changes[1:] |= values[1:] != values[:-1]
    starts = np.flatnonzero(changes)
    return [values[starts] for values in flat], np.diff(starts, append=changes.size)


def pack(rgb: np.ndarray) -> np.ndarray:
    """[..., 3] -> R + 256 G + 65536 B."""
    wide = np.asarray(rgb, np.int32)
    return wide[..., 0] | wide[..., 1] << 8 | wide[..., 2] << 16


def unpack(value: int) -> tuple[int, int, int]:
    return value & 255, value >> 8 & 255, value >> 16


def is_grey(rgb: np.ndarray) -> bool:
    return np.array_equal(rgb[..., 0], rgb[..., 1]) and np.array_equal(rgb[..., 0], rgb[..., 2])
