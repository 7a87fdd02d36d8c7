"""Image files to arrays and back. Pillow reads the header; the faster of Pillow and OpenCV reads the pixels."""

import base64
import re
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
from unitax.data.pixels import Pixels, missing_range
from unitax.data.sources.jsonfile import embedded_image
from unitax.data.tiff import is_tiff, read_tiff, tiff_header

MAX_PIXELS = 150_000_000
NOT_A_NUMBER = -(2**31)  # what `read_mask` gives for NaN, and for the huge negative floats that also mean "no data"
_LEAST_GREYS = 64  # of 256. A 16-bit image whose high bytes span fewer has its contrast in the low ones
_PNG_DEPTH = 24  # where the header has the bits of a sample
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # MAX_PIXELS is the limit that counts


class AlphaMatters(UnitaxError):
    """A mask's colours do not tell all its regions apart, and nothing says what its transparency means."""


@contextmanager
def opened(path: str | Path, content: bytes | None = None) -> Iterator[tuple[Image.Image, bytes]]:
    """The file's header and its bytes. Whatever goes wrong in decoding it becomes an error that names it."""
    try:
        content = file_content(path) if content is None else content
        with Image.open(BytesIO(content)) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture, content
    except Image.DecompressionBombError:
        raise UnitaxError(f"{path} is over the limit of {MAX_PIXELS:,} pixels. Cut it into tiles.") from None
    except (OSError, ValueError, SyntaxError, EOFError, cv2.error) as error:
        if isinstance(error, Image.UnidentifiedImageError):
            raise UnitaxError(
                f"Cannot read {path}: it is no image, or of a format that unitax does not read, such as HEIC. "
                "Restore the file from its source, or convert it to PNG or JPEG."
            ) from error
        raise UnitaxError(f"Cannot read {path}: {error}. Restore the file from its source.") from error


def file_content(path: str | Path) -> bytes:
    if str(path).lower().endswith(".json"):  # LabelMe's files can hold their image
        return base64.b64decode(embedded_image(Path(path)))
    return read_file(Path(path))


def orientation(picture: Image.Image) -> int:
    # Asking a PNG that has no EXIF data would decode it.
    return picture.getexif().get(ExifTags.Base.Orientation, 1) if "exif" in picture.info else 1


def image_size(path: str | Path, as_viewed: bool = False) -> tuple[int, int]:
    """(height, width), without decoding."""
    content = file_content(path)
    if is_tiff(content):
        return tiff_header(path, content).size
    with opened(path, content) as (picture, _):
        return picture.size if as_viewed and orientation(picture) > 4 else (picture.height, picture.width)


def read_image(
    path: str | Path, as_viewed: bool = True, pixels: Pixels | None = None, lenient: bool = False
) -> np.ndarray:
    """uint8 RGB [H, W, 3], turned as its EXIF data says if `as_viewed`. `pixels` and `lenient` are a card's."""
    if lenient and not pixels:
        with opened(path) as (picture, content):
            return _as_rgb(picture, content, as_viewed)
    return to_rgb(read_bands(path, as_viewed, max(pixels.bands, default=0) if pixels else 0), pixels, path)


def to_rgb(image: Image.Image | np.ndarray, pixels: Pixels | None = None, what: object = "The image") -> np.ndarray:
    """A picture, or stored values [H, W, bands], as uint8 RGB [H, W, 3]. Refuses to lose contrast or bands unasked."""
    stored = np.atleast_3d(_bands_of(image) if isinstance(image, Image.Image) else image)
    pixels = pixels or Pixels()
    if stored.dtype == np.uint8 and stored.shape[2] == 3 and not pixels.bands:
        return stored
    if stored.dtype == np.uint16 and not pixels.low:
        stored, pixels = _high_bytes(stored[..., pixels.indices(stored.shape[2], what)], what), Pixels()
    return pixels.apply(stored, what)


def _high_bytes(stored: np.ndarray, what: object) -> np.ndarray:
    high, low = (stored >> 8).astype(np.uint8), stored.astype(np.uint8)
    widened = np.array_equal(high, low) or not low.any()  # from 8 bits, so there is nothing to lose
    if not widened and np.ptp(high) < _LEAST_GREYS:
        raise UnitaxError(missing_range(stored, what))
    return high


def read_bands(path: str | Path, as_viewed: bool = True, wanted: int = 0) -> np.ndarray:
    """The stored values [H, W, bands], with all their bits. A TIFF's pages are bands.

    Alpha is left out, unless so many bands are `wanted`.
    """
    content = file_content(path)
    if is_tiff(content) and not (header := tiff_header(path, content)).plain:
        stored = read_tiff(path, content, MAX_PIXELS)
        return _without_alpha(stored, wanted) if header.alpha else stored
    with opened(path, content) as (picture, _):
        if picture.format in ("PNG", "GIF", "WEBP", "AVIF") and getattr(picture, "is_animated", False):
            raise UnitaxError(f"{path} is an animation. Save each frame that you need as an image of its own.")
        turned = as_viewed and orientation(picture) != 1
        if picture.format == "PNG" and picture.mode == "RGBA" and not turned:
            return _without_alpha(cv2.cvtColor(_decode(content, cv2.IMREAD_UNCHANGED), cv2.COLOR_BGRA2RGBA), wanted)
        if picture.format in ("PNG", "PPM") and _is_deep(picture, content):
            color = cv2.IMREAD_GRAYSCALE if picture.mode[0] == "I" else cv2.IMREAD_COLOR
            stored = _decode(content, cv2.IMREAD_ANYDEPTH | color | (0 if turned else cv2.IMREAD_IGNORE_ORIENTATION))
            return np.ascontiguousarray(np.atleast_3d(stored)[..., ::-1])
        if picture.mode == "RGBA" and not turned:
            return _without_alpha(np.asarray(picture), wanted)
        return np.atleast_3d(_bands_of(picture)) if picture.mode[0] in "IF" else _as_rgb(picture, content, as_viewed)


def _is_deep(picture: Image.Image, content: bytes) -> bool:
    """Pillow reads 16-bit colour as 8-bit, and does not tell."""
    if picture.format == "PNG":
        return content[_PNG_DEPTH] == 16
    most = re.match(rb"P6(?:(?:\s|#.*\n)+(\d+)){3}", content)
    return most is not None and int(most[1]) > 255


def _without_alpha(stored: np.ndarray, wanted: int) -> np.ndarray:
    """Writers call the last of four bands alpha whatever it is. Unlike infrared, alpha is mostly clear or opaque."""
    last = stored[::4, ::4, -1]
    between = last[(last != 0) & (last != last.max())]
    is_band = wanted == stored.shape[2] or (between.size > last.size / 2 and len(np.unique(between)) > 2)
    if is_band:
        return stored
    if stored.shape[2] == 4 and stored.dtype == np.uint8:
        return cv2.cvtColor(stored, cv2.COLOR_RGBA2RGB)
    return np.ascontiguousarray(stored[..., :-1])


def _as_rgb(picture: Image.Image, content: bytes, as_viewed: bool) -> np.ndarray:
    """What an ordinary viewer shows: the first page, the first three bands, and the high byte of 16 bits."""
    turned = as_viewed and orientation(picture) != 1
    if picture.format == "PNG" and not turned:
        return _decode(content, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION)
    if picture.mode == "F":
        raise ValueError("its pixels are floating-point numbers, which need 'pixels' in the card")
    stored = _bands_of(ImageOps.exif_transpose(picture) if turned else picture)
    return stored if stored.ndim == 3 else np.dstack([(stored >> 8).astype(np.uint8)] * 3)


def _bands_of(picture: Image.Image) -> np.ndarray:
    if picture.mode[0] not in "IF":
        return np.asarray(picture if picture.mode == "RGB" else picture.convert("RGB"))
    stored = np.asarray(picture)  # converting would clip at 255
    fits = picture.mode != "F" and stored.min() >= 0 and stored.max() <= 65535  # Pillow widens 16-bit PGM to 32
    return stored.astype(np.uint16) if fits else stored


def read_mask(
    path: str | Path, alpha: str | None = None, lenient: bool = False
) -> tuple[np.ndarray, np.ndarray | None]:
    """The stored values, as [H, W] or RGB [H, W, 3] with all their bits, and a palette file's colours [n, 3].

    `alpha` and `lenient` are a card's. Values are int32 where some are negative.
    """
    values, palette, opacity = read_layers(path, lenient=lenient)
    if opacity is not None and alpha == "ids":
        return opacity, None
    if opacity is not None and alpha is None:
        _refuse_telling_alpha(path, values, opacity)
    return values, palette


def read_layers(
    path: str | Path, lossy: bool = False, lenient: bool = False
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray | None]:
    """A mask's values, its palette and its alpha channel, as far as it has them."""
    content = read_file(Path(path))
    if is_tiff(content) and not (header := tiff_header(path, content)).plain and not lenient:
        values = read_tiff(path, content, MAX_PIXELS)
        if header.alpha:
            return (
                _whole_numbers(path, values[..., :3] if values.shape[2] == 4 else values[..., 0]),
                None,
                values[..., -1],
            )
        if values.shape[2] not in (1, 3) or header.pages > 1:
            raise UnitaxError(
                f"{path} has {values.shape[2]} bands or pages, and a mask has one. Merge them into one band of ids."
            )
        return _whole_numbers(path, values[..., 0] if values.shape[2] == 1 else values), None, None
    with opened(path, content) as (picture, _):
        if picture.format in ("JPEG", "MPO") and not lossy:
            raise UnitaxError(
                f"{path} is a JPEG, which changes a mask's values. Export the masks again as PNG, "
                "or set 'threshold: 128' in the card if they are black and white."
            )
        if picture.mode == "P":
            clear = np.asarray(picture.convert("RGBA"))[..., 3] if "transparency" in picture.info else None
            return np.asarray(picture), np.array(picture.getpalette() or [], np.uint8).reshape(-1, 3), clear
        if picture.mode == "1" or picture.format != "PNG":
            values = np.asarray(picture).astype(np.uint8 if picture.mode == "1" else np.asarray(picture).dtype)
        else:
            values = _decode(content, cv2.IMREAD_UNCHANGED)
            if values.ndim == 3:
                values = cv2.cvtColor(values, cv2.COLOR_BGR2RGB if values.shape[2] == 3 else cv2.COLOR_BGRA2RGBA)
    if values.ndim == 3 and values.shape[2] != 3:
        return values[..., :3] if values.shape[2] == 4 else values[..., 0], None, values[..., -1]
    return _whole_numbers(path, values), None, None


def _whole_numbers(path: str | Path, values: np.ndarray) -> np.ndarray:
    if values.dtype in (np.uint8, np.uint16):
        return values
    if values.dtype.kind == "f":
        values = np.fmax(values, np.float32(NOT_A_NUMBER))
    if values.max() >= 2**31 or not np.array_equal(values, values.astype(np.int32)):
        raise UnitaxError(f"{path} holds values that are not whole numbers of 32 bits. Is it a mask?")
    return values.astype(np.uint16 if values.min() >= 0 and values.max() <= 65535 else np.int32)


def _refuse_telling_alpha(path: str | Path, values: np.ndarray, opacity: np.ndarray) -> None:
    if opacity.min() == opacity.max():
        return
    (colors, levels), _ = run_lengths(pack(values) if values.ndim == 3 else values, opacity)
    if colors.min() == colors.max():
        raise AlphaMatters(f"{path} has its mask in the alpha channel alone. Set 'alpha: ids' in the card.")
    clear = is_transparent(levels)
    if np.intersect1d(colors[clear], colors[~clear]).size:
        raise AlphaMatters(
            f"{path} has one colour both transparent and opaque. Give the transparent pixels an id in the card, "
            "as in 'transparent: 255', or set 'alpha: ignore'."
        )


def is_transparent(opacity: np.ndarray) -> np.ndarray:
    return opacity <= (np.iinfo(opacity.dtype).max if opacity.dtype.kind in "iu" else 1) / 2


def read_brightness(path: str | Path, alpha: str | None = None) -> np.ndarray:
    """A black-and-white mask as uint8 [H, W] in which white is 255, however the file stores it."""
    values, palette, opacity = read_layers(path, lossy=True)
    if opacity is not None and alpha == "ids":
        values, palette, opacity = opacity, None, None
    if palette is not None:
        values = np.pad(palette.max(1), (0, 256 - len(palette))).take(values)
    values = np.maximum.reduce(list(values.transpose(2, 0, 1))) if values.ndim == 3 else values
    if opacity is not None and alpha is None:
        _refuse_telling_alpha(path, values, opacity)
    top = values.max()
    return (values.clip(0) * 255 if top == 1 else values.clip(0) >> 8 if top > 255 else values.clip(0)).astype(np.uint8)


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
