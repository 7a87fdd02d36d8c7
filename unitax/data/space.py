"""The label space: every mapping between cards' classes, rows of the joint table and universal classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.files import bundled
from unitax.core.names import choose, join_names, name_key
from unitax.core.progress import SILENT, Progress
from unitax.data.card import Card, read_card
from unitax.data.dataset import Dataset, open_datasets
from unitax.data.labels import Labels, dataset_labels, universal_labels
from unitax.taxonomy.compiler import LABEL_SPACES, Taxonomy, partition, require_meanings
from unitax.taxonomy.resolve import DatasetClass, resolve
from unitax.taxonomy.source import Source, own_concepts, read_source

if TYPE_CHECKING:
    from torch import Tensor

_MOST_ROWS = np.iinfo(np.int16).max  # labels travel as 16 bits


@dataclass(frozen=True)
class LabelSpace:
    """A model's classes, and what each dataset's labels say about them. Make one with `LabelSpace.compile`.

    The *joint table* has a row for each class of each of `datasets`, one dataset after the other.
    """

    source: Source  # the meanings, also of datasets that are not trained on
    taxonomy: Taxonomy
    datasets: tuple[Dataset, ...]
    known_cards: Mapping[str, Card]  # of other datasets, by `name_key`
    splits: tuple[str, ...] = ("train",)  # those that are trained on

    @classmethod
    def compile(
        cls,
        datasets: str | Path | Sequence[str | Path | Dataset],
        taxonomy: str | Path = "all",
        data_root: str | Path | None = None,
        *,
        kind: str = "universal",
        splits: Sequence[str] = ("train",),
        parent: "LabelSpace | None" = None,
        progress: Progress = SILENT,
    ) -> "LabelSpace":
        """The space of these datasets, given as in `--datasets`. Their files need not be there.

        `kind` is 'universal', or the baseline 'merge' or 'concat'. With a `parent`, whatever its datasets told apart
        stays apart, as far as the taxonomy knows those datasets.
        """
        kind = choose(kind, {name: name for name in LABEL_SPACES}, "label space")
        opened = _opened(datasets, data_root)
        inherited = parent is not None and parent.source.path == Path(taxonomy)
        source = _source_for(opened, taxonomy, taxonomy == "all" or inherited, progress)
        names = [name_key(dataset.name) for dataset in opened]
        known = {name: card for name, card in parent.cards.items() if name in source.entries} if parent else {}
        if parent and kind == "universal":
            names += [name for name in map(name_key, parent.taxonomy.datasets) if name in known and name not in names]
        meanings = resolve(source)
        compiled = partition([held for name in names for held in meanings[name].values()], kind)
        space = cls(source, compiled, tuple(opened), known, tuple(splits))
        if space.first_rows[-1] > _MOST_ROWS:
            raise UnitaxError(f"The datasets have {space.first_rows[-1]:,} classes, over the limit of {_MOST_ROWS:,}.")
        return space

    @property
    def classes(self) -> list[str]:
        """The model's classes, in the order of its logits."""
        return self.taxonomy.names

    @cached_property
    def cards(self) -> dict[str, Card]:
        """By `name_key`, the card of every dataset that has meanings here, as far as there is one."""
        cards = {**self.known_cards, **{name_key(dataset.name): dataset.card for dataset in self.datasets}}
        missing = [name for name in bundled("datasets") if name in self.source.entries and name not in cards]
        return cards | {name: read_card(name) for name in missing}

    @cached_property
    def first_rows(self) -> list[int]:
        """Where each dataset's rows start in the joint table and, last, the table's length."""
        return [0, *accumulate(len(dataset.card.table) for dataset in self.datasets)]

    @property
    def rows(self) -> list[str]:
        """The name of each row of the joint table, as 'dataset/class'."""
        return [f"{dataset.name}/{name}" for dataset in self.datasets for name in dataset.card.names]

    @cached_property
    def table(self) -> np.ndarray:
        """The joint table, [rows, classes] booleans: whether a label allows a class."""
        return np.array([row for d in self.datasets for row in self.taxonomy.membership(d.name, d.card.names)])

    @property
    def membership(self) -> "Tensor":
        """The joint table as the tensor that `nll_plus` takes."""
        import torch  # the commands that need no model do without it

        return torch.from_numpy(self.table)

    def to_joint(self, dataset: int, rows: np.ndarray) -> np.ndarray:
        """Rows of one dataset's card as rows of the joint table. Void stays -1."""
        return rows + (rows >= 0) * np.int16(self.first_rows[dataset])

    def open(self, specs: str | Sequence[str] | None = None, root: str | Path | None = None) -> list[Dataset]:
        """As `open_datasets`, with this space's cards and folders first. By default, its own datasets."""
        known: dict[str, Card | Dataset] = {**self.cards, **{name_key(d.name): d for d in self.datasets}}
        return open_datasets(specs or [dataset.name for dataset in self.datasets], root, known)

    def meanings(self, card: Card) -> list[DatasetClass]:
        """What a card's classes hold, in the order of its table."""
        if name_key(card.name) not in self.source.entries:
            raise UnitaxError(
                f"The model's taxonomy has no meanings for {card.name}. Draft them with "
                "'unitax suggest-taxonomy RUN --datasets CARD.yaml --out FILE' and pass --taxonomy FILE "
                "(in Python, unitax.load(RUN, taxonomy=FILE))."
            )
        require_meanings(self.source, card.name, card.names)
        return [self._resolved[name_key(card.name)][name_key(name)] for name in card.names]

    def labels(self, card: Card | None = None, own_logits: bool = False) -> Labels:
        """What the logits are decoded to: the scored classes of a card or, without one, the model's own classes."""
        if card is None:
            return universal_labels(self.taxonomy, self.cards)
        if not own_logits:
            return dataset_labels(self.taxonomy, card, self.meanings(card))
        if name_key(card.name) not in map(name_key, self.taxonomy.datasets):
            raise UnitaxError(f"The model was not trained on {card.name}, so it has no logits of its own for it.")
        return dataset_labels(self.taxonomy, card, None)

    @cached_property
    def _resolved(self) -> dict[str, dict[str, DatasetClass]]:
        return resolve(self.source)


def _opened(datasets: str | Path | Sequence[str | Path | Dataset], data_root: str | Path | None) -> list[Dataset]:
    ready = [dataset for dataset in datasets if isinstance(dataset, Dataset)] if isinstance(datasets, Sequence) else []
    return ready or open_datasets(dataset_specs(datasets), data_root)


def dataset_specs(datasets: object) -> str | list[str]:
    """What Python callers give for `--datasets`: its text, one path, or a list of names and paths."""
    if isinstance(datasets, str):
        return datasets
    return [str(dataset) for dataset in (datasets if isinstance(datasets, Sequence) else [datasets])]


def _source_for(datasets: Sequence[Dataset], taxonomy: str | Path, by_default: bool, progress: Progress) -> Source:
    source = read_source(taxonomy)
    lacking = [dataset.name for dataset in datasets if name_key(dataset.name) not in source.entries]
    if lacking and len(datasets) == 1 and by_default:
        progress.notice(f"{lacking[0]} has no meanings in {taxonomy}, so each scored class is its own concept.")
        return own_concepts(lacking[0], [(entry.name, entry.scored) for entry in datasets[0].card.table])
    if lacking:
        raise UnitaxError(
            f"The taxonomy '{taxonomy}' has no meanings for {join_names(lacking)}. "
            "Draft them with 'unitax suggest-taxonomy [RUN] --datasets CARD.yaml --out FILE' and pass --taxonomy FILE."
        )
    for dataset in datasets:
        require_meanings(source, dataset.name, dataset.card.names)
    return source
