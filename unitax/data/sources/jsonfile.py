"""The files of single frames, read within limits."""

import json
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file

MAX_FILE_BYTES = 128 << 20  # enough for an embedded PNG of 40 million pixels
MAX_SHAPE_BYTES = 24 << 20  # without that image. Parsed, JSON can take 25 times its size
_EMBEDDED = re.compile(rb'"imageData"\s*:\s*"')


def read_limited(path: Path, most: int) -> bytes:
    with suppress(OSError):  # reading will say why
        if os.path.getsize(path) > most:
            raise UnitaxError(f"{path} is over the limit of {most >> 20} MB for such a file. Is it the right file?")
    return read_file(path)


def read_frame_json(path: Path) -> Any:
    """Without the image that LabelMe may have embedded."""
    content = read_limited(path, MAX_FILE_BYTES)
    start, end = _image_span(content)
    if len(content) - (end - start) > MAX_SHAPE_BYTES:
        raise UnitaxError(f"{path} has over {MAX_SHAPE_BYTES >> 20} MB of shapes, the limit for one frame.")
    try:
        return json.loads(content[:start] + content[end:])
    except (ValueError, RecursionError) as error:
        raise UnitaxError(f"{path} is not valid JSON in UTF-8: {error}.") from error


def embedded_image(path: Path) -> bytes:
    """The image in a LabelMe file, in base64. Empty if there is none."""
    content = read_limited(path, MAX_FILE_BYTES)
    start, end = _image_span(content)
    return re.sub(rb"\\[nr]", b"", content[start:end])


def _image_span(content: bytes) -> tuple[int, int]:
    found = _EMBEDDED.search(content)
    return (found.end(), max(found.end(), content.find(b'"', found.end()))) if found else (0, 0)
