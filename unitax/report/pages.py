"""Rendering the HTML templates. Every value is escaped, and a page needs nothing but itself."""

import base64
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from unitax.core.names import percent
from unitax.data.images import encode


def render(template: str, **values: Any) -> str:
    loader = FileSystemLoader(Path(__file__).with_name("templates"))
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["percent"] = percent
    environment.filters["css_color"] = lambda color: "#" + bytes(color).hex()
    return environment.get_template(template).render(**values)


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def picture_uri(picture: np.ndarray) -> str:
    """Uint8 RGB [H, W, 3] as the source of an <img>."""
    return data_uri(encode(picture, ".jpg"), "jpeg")
