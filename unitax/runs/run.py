"""The run folder: everything that a trained model needs, on any machine and without a network."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from unitax import __version__
from unitax.core.errors import UnitaxError, require_format
from unitax.core.files import bundled, digest, read_json, read_text, write_file, write_json
from unitax.core.names import name_key
from unitax.core.schema import validate
from unitax.core.yamlfile import dump_yaml
from unitax.data.card import Card, read_card
from unitax.data.dataset import Dataset, Frame, open_datasets
from unitax.runs.config import Config
from unitax.taxonomy import compiler
from unitax.taxonomy.compiler import Taxonomy
from unitax.taxonomy.source import Source, read_source

FORMAT = 1
_MANIFEST = "run.json"
_FRAMES = "frames.txt"
_LOCK = ".unitax-lock"


class Run:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).expanduser()
        if not is_run(self.folder):
            raise UnitaxError(f"{self.folder} is not a run: it has no {_MANIFEST}. Give a folder that 'train' wrote.")
        self.manifest = read_json(self.folder / _MANIFEST)
        require_format(self.manifest.get("format"), FORMAT, self.folder)
        self.weights = self.folder / "model.safetensors"
        self.checkpoint = self.folder / "checkpoint.safetensors"
        self.metrics = self.folder / "metrics.jsonl"
        self.report = self.folder / "report.html"

    @classmethod
    def create(
        cls,
        folder: Path,
        config: Config,
        source: Source,
        taxonomy: Taxonomy,
        datasets: Sequence[Dataset],
        frames: Mapping[str, Sequence[Frame]],
        parent: "Run | None" = None,
    ) -> "Run":
        """A new run in a folder that the caller has locked. `frames` are each dataset's training frames."""
        cards = {name: read_card(name) for name in bundled("datasets") if name in source.entries}
        cards |= {name: card for name, card in parent.cards.items() if name in source.entries} if parent else {}
        cards |= {name_key(dataset.name): dataset.card for dataset in datasets}
        for name, card in cards.items():
            write_file(folder / "cards" / f"{name}.yaml", dump_yaml(card.to_data()))
        write_file(folder / "taxonomy.yaml", dump_yaml(source.to_data()))
        write_json(folder / "taxonomy.json", taxonomy.to_data())
        seen = dict(parent.seen) if parent else {}
        for dataset in datasets:
            splits = {*config.splits, *seen.get(dataset.name, {}).get("splits", ())}
            seen[dataset.name] = {
                "splits": sorted(splits),
                "licence": dataset.card.licence,
                "homepage": dataset.card.homepage,
            }
        marks = {mark for dataset in datasets for mark in _marks(dataset, frames[dataset.name])}
        write_file(
            folder / _FRAMES, "".join(f"{mark}\n" for mark in sorted(marks.union(parent._marks if parent else ())))
        )
        manifest = {
            "format": FORMAT,
            "unitax": __version__,
            "config": config.model_dump(mode="json"),
            "datasets": {
                d.name: {"root": str(d.root), "by_name": d.by_name, "files": files_digest(frames[d.name])}
                for d in datasets
            },
            "seen": seen,
        }
        write_json(folder / _MANIFEST, manifest)  # last: until it is there, the folder is no run
        return cls(folder)

    def update(self, config: Config, datasets: Sequence[Dataset]) -> None:
        """Record what a resumed run has changed."""
        self.manifest["config"] = config.model_dump(mode="json")
        for dataset in datasets:
            self.manifest["datasets"][dataset.name] |= {"root": str(dataset.root), "by_name": dataset.by_name}
        write_json(self.folder / _MANIFEST, self.manifest)

    @property
    def name(self) -> str:
        return self.folder.resolve().name

    @property
    def config(self) -> Config:
        return validate(Config, self.manifest["config"], self.folder / _MANIFEST)

    @property
    def seen(self) -> dict[str, dict[str, Any]]:
        """The splits, licence and home page of each dataset that shaped the weights, in earlier runs too."""
        return self.manifest["seen"]

    @cached_property
    def _marks(self) -> set[str]:
        return set(read_text(self.folder / _FRAMES).split())

    def has_seen(self, dataset: Dataset, frames: Sequence[Frame]) -> bool:
        """Whether any of these frames was trained on, under whatever split."""
        return not self._marks.isdisjoint(_marks(dataset, frames))

    @cached_property
    def source(self) -> Source:
        return read_source(self.folder / "taxonomy.yaml")

    @cached_property
    def taxonomy(self) -> Taxonomy:
        data = read_json(self.folder / "taxonomy.json")
        require_format(data.get("format"), compiler.FORMAT, self.folder / "taxonomy.json")
        return Taxonomy.from_data(data)

    @cached_property
    def cards(self) -> dict[str, Card]:
        return {path.stem: read_card(path) for path in sorted((self.folder / "cards").glob("[!.]*.yaml"))}

    def datasets(self, specs: str | Sequence[str] | None = None, root: str | Path | None = None) -> list[Dataset]:
        """As `open_datasets`, with the run's own cards and folders first. By default, those that it was trained on."""
        places = {name_key(name): (Path(at["root"]), at["by_name"]) for name, at in self.manifest["datasets"].items()}
        known = {name: Dataset(card, *places[name]) if name in places else card for name, card in self.cards.items()}
        return open_datasets(specs or list(self.manifest["datasets"]), root, known)

    def read_metrics(self) -> list[dict[str, Any]]:
        records = []
        for line in read_text(self.metrics).splitlines() if self.metrics.exists() else ():
            with suppress(ValueError):  # a kill may have cut the last line short
                records.append(json.loads(line))
        return records


def files_digest(frames: Sequence[Frame]) -> str:
    return digest([frame.key for frame in frames])


def _marks(dataset: Dataset, frames: Sequence[Frame]) -> list[str]:
    return [digest([name_key(dataset.name), frame.mask.removeprefix(str(dataset.root))]) for frame in frames]


def is_run(folder: Path) -> bool:
    return (folder / _MANIFEST).is_file()


def require_free(folder: Path) -> None:
    """A new run may start in an empty folder, or in one whose creation was cut short."""
    if folder.exists() and not (folder / _LOCK).exists() and (folder.is_file() or any(folder.iterdir())):
        raise UnitaxError(f"{folder} exists and is not a run. It is left as it is; choose another --out.")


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
