"""A card and a folder together."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.files import bundled, locate, read_json
from unitax.core.names import name_key, split_commas, suggestion
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card, read_card
from unitax.data.frame import Frame
from unitax.data.pairing import Pairing, SplitIndex
from unitax.data.patterns import entries, files_named

__all__ = ["Dataset", "Frame", "SplitIndex", "data_root", "open_datasets"]


@dataclass(frozen=True)
class Dataset:
    card: Card
    root: Path
    by_name: bool = False  # found under the data root, so it moves with that
    card_file: Path | None = field(default=None, compare=False)  # where the user's card was read from

    @property
    def name(self) -> str:
        return self.card.name

    def frames(self, split: str, progress: Progress = SILENT, need_images: bool = True) -> list[Frame]:
        """The split's frames by key. Any fault in pairing them is an error, and so is finding none."""
        found = self.index(split, need_images)
        raise_all(found.faults)
        if not found.frames:
            raise UnitaxError(self.absence(split))
        for notice in found.notices:
            progress.notice(notice)
        return found.frames

    def labelled_frames(self, split: str, progress: Progress = SILENT, need_images: bool = True) -> list[Frame]:
        if split in self.card.splits and split not in self.labelled_splits():
            raise UnitaxError(f"The split '{split}' of {self.name} has no public labels. See 'unitax submission'.")
        return self.frames(split, progress, need_images)

    def labelled_splits(self) -> list[str]:
        return [name for name, split in self.card.splits.items() if not split.images]

    def index(self, split: str, need_images: bool = True) -> SplitIndex:
        """The frames that pair up and what is wrong with the other files. Empty if the split is absent."""
        return Pairing(self.card, self.root, split).index(need_images) if split in self.card.splits else SplitIndex()

    def absence(self, split: str, what: str = "no files") -> str:
        """Why a split has no frames, and how to get them."""
        if split not in self.card.splits:
            return f"{self.name} has no split '{split}'. {suggestion(split, self.card.splits)}"
        return Pairing(self.card, self.root, split).absence(what)

    def with_shipped_flags(self) -> "Dataset":
        """With the `evaluate` flags of the file that the card names as the authority, where the download has it."""
        paths = files_named(self.root, self.card.scored_flags) if self.card.scored_flags else []
        if not paths:
            return self
        try:
            meta = read_json(Path(paths[0]))
            rows = meta if isinstance(meta, list) else meta.get("categories") or meta["labels"]
            flags = {int(row.get("id", index)): bool(row["evaluate"]) for index, row in enumerate(rows)}
            classes = [row.model_copy(update={"scored": flags.get(row.id[0], row.scored)}) for row in self.card.classes]
            return replace(self, card=self.card.changed(classes=[row.model_dump() for row in classes]))
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise UnitaxError(
                f"{paths[0]} does not list categories with usable 'evaluate' flags: {error!r}."
            ) from error


def data_root(chosen: str | Path | None = None) -> Path:
    return Path(chosen or os.environ.get("UNITAX_DATA") or "data").expanduser().resolve()


def open_datasets(
    specs: str | Iterable[str], root: str | Path | None = None, known: Mapping[str, Dataset | Card] | None = None
) -> list[Dataset]:
    """The datasets of a `--datasets` list of `name`, `name=FOLDER`, `CARD.yaml` or `CARD.yaml=FOLDER`.

    `known` are a run's datasets and other cards by folded name, which come before the bundled ones.
    """
    datasets: dict[str, Dataset] = {}
    for spec in split_commas(specs):
        name, _, folder = (spec, "", "") if Path(spec).is_file() else spec.partition("=")
        found = (known or {}).get(name_key(name))
        if not found and name_key(name) not in bundled("datasets") and not Path(name).expanduser().is_file():
            if name.lower().endswith((".yaml", ".yml")) or ("/" in name and not Path(name).expanduser().exists()):
                near = [entry.name for entry in entries(Path(name).expanduser().parent) if entry.name.endswith(".yaml")]
                hint = suggestion(Path(name).name, near) if near else "To draft a card, see 'unitax data init'."
                raise UnitaxError(f"The card file {name} does not exist. {hint}")
            raise UnitaxError(
                f"'{name}' is neither a known dataset nor a card file. "
                f"{suggestion(name, known or bundled('datasets'))} "
                "For your own data, give the path of its card, which 'unitax data init' drafts."
            )
        stored = found if isinstance(found, Dataset) else None
        card = found.card if isinstance(found, Dataset) else found or read_card(name)
        if name_key(card.name) in datasets:
            raise UnitaxError(f"--datasets names {card.name} twice. Give each dataset once, or a card another 'name'.")
        dataset = Dataset(card, Path(folder).expanduser().resolve()) if folder else _located(card, root, stored)
        dataset = dataset if found else replace(dataset, card_file=locate(name, "datasets"))
        datasets[name_key(card.name)] = dataset.with_shipped_flags()
    if not datasets:
        raise UnitaxError("No datasets were named. Pass --datasets, for example --datasets kitti,camvid.")
    return list(datasets.values())


def _located(card: Card, root: str | Path | None, stored: Dataset | None) -> Dataset:
    """The first place that exists: under a data root that was asked for, where it was or the card says, or by name."""
    names = [name_key(name) for name in (card.folder or card.name, *([stored.root.name] if stored else []))]
    present = {name_key(entry.name): Path(entry.path) for entry in entries(data_root(root)) if entry.is_dir()}
    folder = next((present[name] for name in names if name in present), data_root(root) / (card.folder or card.name))
    by_name = Dataset(card, folder, by_name=True)
    own = stored or (Dataset(card, Path(card.root)) if card.root else None)
    is_packed = stored and not stored.root.is_absolute()  # a pack keeps only the folder's name
    if own is None or is_packed or (root and (own.by_name or (stored and folder.is_dir()))):
        return by_name
    return by_name if folder.is_dir() and not own.root.is_dir() else own
