"""The run folder: everything that a trained model needs, on any machine and without a network."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError, require_format
from unitax.core.files import read_json, read_text
from unitax.core.names import join_names, name_key
from unitax.core.schema import validate
from unitax.data.card import Card, read_card
from unitax.data.dataset import Dataset
from unitax.data.space import LabelSpace
from unitax.runs.config import Config
from unitax.runs.provenance import Provenance, place_mark
from unitax.runs.unpack import is_pack, unpacked
from unitax.taxonomy import compiler
from unitax.taxonomy.compiler import Taxonomy
from unitax.taxonomy.source import Source, read_source

FORMAT = 2
MANIFEST = "run.json"
FRAMES = "frames.txt"
WEIGHTS = "model.safetensors"
CHECKPOINT = "checkpoint.safetensors"


class Run:
    """Reads a run, from its folder or from a pack. `unitax.runs.writing` makes and changes one."""

    def __init__(self, folder: str | Path) -> None:
        given = Path(folder).expanduser()
        if not is_run(given):
            hint = "Give a folder that 'train' wrote, or a pack."
            if inside := runs_in(given):
                hint = f"Did you mean {join_names(inside, 3)}?"
            raise UnitaxError(f"{given} is not a run: it has no {MANIFEST}. {hint}")
        self.pack = given if is_pack(given) else None
        self.folder = unpacked(given) if self.pack else given
        self.manifest = read_json(self.folder / MANIFEST)
        if not isinstance(self.manifest, dict) or "format" not in self.manifest:
            raise UnitaxError(f"{self.folder} is not a run: its {MANIFEST} is another program's.")
        require_format(self.manifest["format"], FORMAT, self.folder)
        self.weights = self.folder / WEIGHTS
        self.checkpoint = self.folder / CHECKPOINT
        self.metrics = self.folder / "metrics.jsonl"
        self.report = self.folder / "report.html"

    @property
    def name(self) -> str:
        return self.pack.stem if self.pack else self.folder.resolve().name

    @property
    def config(self) -> Config:
        return validate(Config, self.manifest["config"], self.folder / MANIFEST)

    @property
    def has_recipe(self) -> bool:
        """Whether `train` made it. Of a model that was saved from Python or imported, only the model is known."""
        return self.manifest.get("has_recipe", True)

    @property
    def has_saved(self) -> bool:
        return self.weights.exists() or self.checkpoint.exists()

    @property
    def working_sizes(self) -> dict[str, int]:
        """By `name_key`, the shorter side at which the model knows each dataset. Empty where it works at full size."""
        return self.manifest.get("working_sizes", {})

    @property
    def lost_classes(self) -> list[str]:
        """Classes of the runs behind `--init` that this model no longer tells apart."""
        return self.manifest.get("lost_classes", [])

    @property
    def seen(self) -> dict[str, dict[str, Any]]:
        """The splits, licence and home page of each dataset that shaped the weights, in earlier runs too."""
        return self.manifest["seen"]

    @cached_property
    def provenance(self) -> Provenance:
        stored = Provenance(self.seen, frozenset(read_text(self.folder / FRAMES).split()))
        if self.manifest["format"] > 1:
            return stored
        # Format 1 knows its frames by their places alone. Their content is taken from those that are still there.
        for dataset in self.space.datasets:
            with suppress(UnitaxError):
                frames = [frame for split in dataset.labelled_splits() for frame in dataset.index(split).frames]
                trained = [frame for frame in frames if place_mark(dataset, frame) in stored.marks]
                stored = stored.after([dataset], [], {dataset.name: trained})
        return stored

    @cached_property
    def source(self) -> Source:
        return read_source(self.folder / "taxonomy.yaml", stored=True)

    @cached_property
    def taxonomy(self) -> Taxonomy:
        data = read_json(self.folder / "taxonomy.json")
        require_format(data.get("format"), compiler.FORMAT, self.folder / "taxonomy.json")
        return Taxonomy.from_data(data)

    @cached_property
    def cards(self) -> dict[str, Card]:
        paths = sorted((self.folder / "cards").glob("[!.]*.yaml"))
        cards = {path.stem: read_card(path, stored=True) for path in paths if path.stem in self.source.entries}
        if self.manifest["format"] == 1:  # its models were trained on files that a card must now describe
            return {name: card.model_copy(update={"lenient": True}) for name, card in cards.items()}
        return cards

    @cached_property
    def space(self) -> LabelSpace:
        datasets = tuple(
            Dataset(self.cards[name_key(name)], Path(place["root"]), place["by_name"])
            for name, place in self.manifest["datasets"].items()
        )
        return LabelSpace(self.source, self.taxonomy, datasets, self.cards, self.config.splits)

    def datasets(self, specs: str | Sequence[str] | None = None, root: str | Path | None = None) -> list[Dataset]:
        """As `open_datasets`, with the run's own cards and folders first. By default, those that it was trained on."""
        return self.space.open(specs, root)

    def read_metrics(self) -> list[dict[str, Any]]:
        records = []
        for line in read_text(self.metrics).splitlines() if self.metrics.exists() else ():
            with suppress(ValueError):  # a kill may have cut the last line short
                records.append(json.loads(line))
        return records


def runs_in(folder: Path) -> list[Path]:
    return sorted(path.parent for path in folder.glob(f"*/{MANIFEST}"))


def is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() or is_pack(folder)
