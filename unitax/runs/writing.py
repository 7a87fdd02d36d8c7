"""Making, changing and clearing a run folder."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from unitax import __version__
from unitax.core.errors import UnitaxError
from unitax.core.files import write_file, write_json
from unitax.core.names import join_names
from unitax.core.yamlfile import dump_yaml
from unitax.data.space import LabelSpace
from unitax.runs.config import Config
from unitax.runs.provenance import Provenance
from unitax.runs.run import CHECKPOINT, FORMAT, FRAMES, MANIFEST, WEIGHTS, Run, is_run

_LOCK = ".unitax-lock"
_REPLACED = ".replaced"  # holds the run that --force replaces, until the new one has saved a model
# All that belongs to a run. The manifest goes first: without it the folder is no run.
_PARTS = (
    MANIFEST,
    CHECKPOINT,
    WEIGHTS,
    FRAMES,
    "taxonomy.yaml",
    "taxonomy.json",
    "cards",
    "scores",
    "metrics.jsonl",
    "tensorboard",
    "trackers.json",
    "report.html",
    ".report",
)


@contextmanager
def new_run(
    folder: Path,
    config: Config,
    space: LabelSpace,
    provenance: Provenance,
    facts: Mapping[str, Any],
    force: bool = False,
) -> Iterator[Run]:
    """A new run, locked for the block. If the block saves no model, the folder is left as it was found.

    `facts` go into the manifest.
    """
    require_free(folder, force)
    with locked(folder):
        if _has_model(folder):
            require_free(folder, force)  # another job may have been quicker
            shutil.rmtree(folder / _REPLACED, ignore_errors=True)
            _move_parts(folder, folder / _REPLACED)
        _delete_parts(folder)
        try:
            yield create_run(folder, config, space, provenance, facts)
        finally:
            if not _has_model(folder):
                _delete_parts(folder)
                _move_parts(folder / _REPLACED, folder)
            shutil.rmtree(folder / _REPLACED, ignore_errors=True)
            if not is_run(folder):
                with suppress(OSError):
                    (folder / _LOCK).unlink()
                    folder.rmdir()


def create_run(
    folder: Path, config: Config, space: LabelSpace, provenance: Provenance, facts: Mapping[str, Any]
) -> Run:
    """Write all of a run but its model, and read it back."""
    write_file(folder / "taxonomy.yaml", dump_yaml(space.source.to_data()))
    write_json(folder / "taxonomy.json", space.taxonomy.to_data())
    run = describe_run(folder, config, space, provenance, facts)
    try:
        for dataset in space.datasets:
            run.space.labels(dataset.card)
        if run.taxonomy != space.taxonomy or (run.space.table != space.table).any():
            raise UnitaxError("Its classes have changed on the way.")
    except UnitaxError as error:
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
    """Refuse a folder in which a new run would cost anything. `force` gives up an old run, but never other files."""
    remedy = "Choose another folder, or pass --force (in Python, force=True)"
    if folder.is_file():
        raise UnitaxError(f"{folder} is a file, and a run is a folder. Choose another.")
    # A run.json may be another program's, and the lock alone shows a run whose making was cut short.
    if (folder / _LOCK).exists() or (is_run(folder) and Run(folder)):
        if _has_model(folder) and not force:
            raise UnitaxError(f"{folder} already holds a model. {remedy} to replace it.")
        return
    if taken := [name for name in _PARTS if (folder / name).exists()]:
        raise UnitaxError(
            f"{folder} exists and is not a run, and a run would replace its {join_names(taken)}. Choose another folder."
        )
    if folder.exists() and any(folder.iterdir()) and not force:
        raise UnitaxError(f"{folder} exists and is not a run. {remedy} to put the run beside its files.")


def _has_model(folder: Path) -> bool:
    return (folder / WEIGHTS).exists() or (folder / CHECKPOINT).exists()


def _move_parts(source: Path, target: Path) -> None:
    for name in (name for name in _PARTS if (source / name).exists()):
        target.mkdir(exist_ok=True)
        (source / name).rename(target / name)


def _delete_parts(folder: Path) -> None:
    for path in (folder / name for name in _PARTS):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)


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
