"""Making, changing and clearing a run folder."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from unitax import __version__
from unitax.core.errors import UnitaxError
from unitax.core.files import write_file, write_json
from unitax.core.yamlfile import dump_yaml
from unitax.data.space import LabelSpace
from unitax.runs.config import Config
from unitax.runs.provenance import Provenance
from unitax.runs.run import CHECKPOINT, FORMAT, FRAMES, MANIFEST, WEIGHTS, Run, is_run

_LOCK = ".unitax-lock"
# The manifest goes first: without it the folder is no run.
_FILES = (
    MANIFEST,
    CHECKPOINT,
    WEIGHTS,
    FRAMES,
    "taxonomy.yaml",
    "taxonomy.json",
    "metrics.jsonl",
    "report.html",
    "trackers.json",
)
_FOLDERS = ("cards", "scores", "tensorboard", ".report")


def create_run(
    folder: Path, config: Config, space: LabelSpace, provenance: Provenance, facts: Mapping[str, Any]
) -> Run:
    """A new run, in place of any old one, in a folder that the caller has locked. `facts` go into its manifest."""
    _clear(folder)
    write_file(folder / "taxonomy.yaml", dump_yaml(space.source.to_data()))
    write_json(folder / "taxonomy.json", space.taxonomy.to_data())
    run = describe_run(folder, config, space, provenance, facts)
    try:
        for dataset in space.datasets:
            run.space.labels(dataset.card)
        if run.taxonomy != space.taxonomy or (run.space.table != space.table).any():
            raise UnitaxError("Its classes have changed on the way.")
    except UnitaxError as error:
        discard_run(folder)
        raise UnitaxError(f"The run would not open again, so it was not begun. {error}") from error
    return run


def describe_run(
    folder: Path, config: Config, space: LabelSpace, provenance: Provenance, facts: Mapping[str, Any]
) -> Run:
    """Write what may change when a run is resumed."""
    places = {d.name: {"root": str(d.root), "by_name": d.by_name} for d in space.datasets}
    manifest = {
        **facts,
        "format": FORMAT,
        "unitax": __version__,
        "config": config.model_dump(mode="json"),
        "datasets": {name: facts.get("datasets", {}).get(name, {}) | place for name, place in places.items()},
        "seen": provenance.seen,
    }
    for name, card in space.cards.items():
        write_file(folder / "cards" / f"{name}.yaml", dump_yaml(card.to_data()))
    write_file(folder / FRAMES, "".join(f"{mark}\n" for mark in sorted(provenance.marks)))
    write_json(folder / MANIFEST, manifest)  # last: until it is there, the folder is no run
    return Run(folder)


def require_free(folder: Path, force: bool = False) -> None:
    """A new run may start where nothing would be lost: in an empty folder, or over a run that never saved a model."""
    if folder.is_file():
        raise UnitaxError(f"{folder} is a file, and a run is a folder. Choose another --out.")
    if force or not folder.exists():
        return
    if (folder / WEIGHTS).exists() or (folder / CHECKPOINT).exists():
        raise UnitaxError(f"{folder} already holds a model. Choose another --out, or pass --force to replace it.")
    if not (folder / _LOCK).exists() and any(folder.iterdir()):
        raise UnitaxError(f"{folder} exists and is not a run. Choose another --out, or pass --force to write in it.")


def discard_run(folder: Path) -> None:
    """Leave nothing behind of a run that failed before it had anything to save."""
    _clear(folder)
    with suppress(OSError):
        (folder / _LOCK).unlink()
        folder.rmdir()


def _clear(folder: Path) -> None:
    for name in _FOLDERS if is_run(folder) else ():  # elsewhere, folders of these names are someone else's
        shutil.rmtree(folder / name, ignore_errors=True)
    for name in _FILES:
        (folder / name).unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other jobs from writing a run. The operating system frees the lock when its owner dies."""
    from filelock import FileLock, Timeout  # brings asyncio along, which reading a run does without

    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        lock.acquire()
    except Timeout:
        raise UnitaxError(f"Another job is writing {folder}. Wait for it, or choose another --out.") from None
    try:
        for leftover in folder.glob(".*.partial"):
            leftover.unlink()
        yield
    finally:
        lock.release()
