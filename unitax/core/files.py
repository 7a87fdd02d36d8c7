"""Writing files safely, and where unitax keeps its own."""

import hashlib
import json
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from platformdirs import user_cache_path

from unitax.core.errors import UnitaxError
from unitax.core.names import name_key, suggestion


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Yields a temporary name that becomes `path` once the block succeeds, so `path` is never half written.

    `durable` also makes that hold through a power cut, which is too slow for thousands of small files.
    """
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        if durable:
            with open(temporary, "r+b") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise UnitaxError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        if temporary.exists():
            temporary.unlink()


def write_file(path: Path, content: str | bytes, durable: bool = True) -> None:
    with replacing(path, durable) as temporary:
        temporary.write_bytes(as_bytes(content))


def as_bytes(content: str | bytes) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def write_json(path: Path, data: object) -> None:
    write_file(path, json.dumps(data, indent=1, allow_nan=False) + "\n")


def read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise UnitaxError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path) -> str:
    try:
        return read_file(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UnitaxError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_file(path))
    except (ValueError, RecursionError) as error:
        raise UnitaxError(f"{path} is not valid JSON: {error}.") from error


def digest(data: object) -> str:
    """A short fingerprint of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def cache_folder() -> Path:
    if chosen := os.environ.get("UNITAX_CACHE"):
        return Path(chosen).expanduser()
    return user_cache_path("unitax", appauthor=False)


def bundled(kind: str) -> dict[str, Path]:
    """The bundled 'datasets', 'recipes' or 'taxonomies' by name: inside the package in a wheel, else beside it."""
    package = Path(__file__).resolve().parents[1]
    home = package / "bundled" if (package / "bundled").is_dir() else package.parent
    return {path.stem: path for path in sorted((home / kind).glob("*.yaml"))}


def locate(name: str | Path, kind: str, base: Path = Path()) -> Path:
    """The file that a bundled name, or a path relative to `base`, stands for."""
    known = bundled(kind)
    for stem, path in known.items():
        if isinstance(name, str) and name_key(name) == name_key(stem):
            return path
    path = base / Path(name).expanduser()
    if not path.is_file():
        raise UnitaxError(f"{path} is neither a file nor one of the bundled {kind}. {suggestion(path.stem, known)}")
    return path
