"""What a model's classes are decoded to: themselves, or the scored classes of one dataset."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from unitax.core.errors import UnitaxError
from unitax.core.names import name_key
from unitax.data.card import Card
from unitax.data.colors import Color
from unitax.data.universal_colors import universal_colors
from unitax.taxonomy.compiler import Taxonomy
from unitax.taxonomy.resolve import DatasetClass


@dataclass(frozen=True)
class Labels:
    name: str
    names: list[str]
    ids: list[int]
    colors: list[Color]
    membership: np.ndarray  # [K, C] booleans
    void: int | None  # the id for OOD pixels
    card: Card | None = None  # None for the universal classes

    @property
    def unreachable(self) -> list[str]:
        """The classes that no class of the model counts for."""
        return [name for name, row in zip(self.names, self.membership, strict=True) if not row.any()]

    @property
    def names_by_id(self) -> dict[int, str]:
        void = {} if self.void is None else {self.void: "void"}
        return void | dict(zip(self.ids, self.names, strict=True))

    def to_data(self) -> list[dict[str, Any]]:
        rows = zip(self.ids, self.names, self.colors, strict=True)
        return [{"id": id, "name": name, "color": [*color]} for id, name, color in rows]

    def id_table(self, open: bool = False) -> np.ndarray:
        """Each row's id as 8 or 16 bits and, if `open`, the void id after them."""
        if open and self.void is None:
            raise UnitaxError(f"--open writes the void id, and the card of {self.name} has none. Add 'void:' to it.")
        ids = [*self.ids, self.void or 0] if open else self.ids
        return np.array(ids, np.uint8 if max(ids) < 256 else np.uint16)

    def to_ids(self, rows: np.ndarray, ood: np.ndarray, open: bool = False) -> np.ndarray:
        return self.id_table(open).take(np.where(ood, -1, rows) if open else rows)


def universal_labels(taxonomy: Taxonomy, cards: Mapping[str, Card]) -> Labels:
    """The model's own classes."""
    names, count, shown = taxonomy.names, len(taxonomy.classes), universal_colors(taxonomy, cards)
    return Labels("universal", names, [*range(count)], shown, np.eye(count, dtype=bool), 255 if count < 256 else 65535)


def dataset_labels(taxonomy: Taxonomy, card: Card, meanings: Iterable[DatasetClass] | None) -> Labels:
    """A card's scored classes: by what their `meanings` hold or, without those, by the logits that they trained."""
    scored = [card.table[row] for row in card.scored_rows]
    names = [entry.name for entry in scored]
    if meanings is None:
        membership = np.array(taxonomy.membership(card.name, names))
    else:
        targets = np.array([name_key(name or "") for name in taxonomy.project(meanings)])
        membership = np.array([targets == name_key(name) for name in names])
    if not membership.any():
        raise UnitaxError(f"None of the model's classes counts for a scored class of {card.name}. Check its meanings.")
    ids, colors = [entry.ids[0] for entry in scored], [entry.color for entry in scored]
    return Labels(card.name, names, ids, colors, membership, card.void, card)
