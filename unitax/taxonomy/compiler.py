"""The compiler: concepts that the same labels hold form one universal class."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import choose, join_names, name_key, suggestion
from unitax.taxonomy.resolve import DatasetClass
from unitax.taxonomy.source import Source

FORMAT = 1
LABEL_SPACES = ("universal", "merge", "concat")


@dataclass(frozen=True)
class UniversalClass:
    name: str
    concepts: tuple[str, ...]  # by rank
    shadowed_by: str | None = None


@dataclass(frozen=True)
class Taxonomy:
    """A model's classes, and which of them each dataset's class stands for (none, if it is ignored)."""

    classes: tuple[UniversalClass, ...]
    datasets: dict[str, dict[str, tuple[str, ...]]]

    @property
    def names(self) -> list[str]:
        return [universal.name for universal in self.classes]

    def membership(self, dataset: str, rows: Sequence[str] | None = None) -> list[list[bool]]:
        """[K, C]: whether each of a dataset's classes (or of `rows`, in their order) holds each universal class."""
        held = {name_key(name): set(members) for name, members in choose(dataset, self.datasets, "dataset").items()}
        names = self.names
        chosen = (
            held.values() if rows is None else [held.get(name_key(row)) or choose(row, held, "class") for row in rows]
        )
        return [[name in members for name in names] for members in chosen]

    def project(self, classes: Iterable[DatasetClass]) -> list[str | None]:
        """The name of the class that each universal class counts for in any dataset, or None where it is foreign."""
        holder = {concept: held.name for held in classes for concept in held.ranks}
        return [next((holder[c] for c in universal.concepts if c in holder), None) for universal in self.classes]

    def to_data(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "classes": [
                {"name": u.name, "concepts": [*u.concepts], "shadowed_by": u.shadowed_by} for u in self.classes
            ],
            "datasets": {name: {k: [*v] for k, v in classes.items()} for name, classes in self.datasets.items()},
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Taxonomy":
        return cls(
            tuple(UniversalClass(u["name"], tuple(u["concepts"]), u["shadowed_by"]) for u in data["classes"]),
            {name: {k: tuple(v) for k, v in classes.items()} for name, classes in data["datasets"].items()},
        )


def require_meanings(source: Source, dataset: str, card_classes: Sequence[str]) -> None:
    """Insist that the taxonomy gives a meaning to exactly the classes of a dataset's card."""
    entry, meanings = source.entries[name_key(dataset)], source.meanings(name_key(dataset))
    known = {name_key(name) for name in card_classes}
    faults = [
        f"{meaning.where}: the card of {entry.name} has no class '{meaning.name}'. "
        + suggestion(meaning.name, card_classes)
        for key, meaning in entry.meanings.items()
        if key not in known
    ]
    if missing := [name for name in card_classes if name_key(name) not in meanings]:
        faults.append(
            f"{entry.where}: no meaning for these classes of {entry.name}'s card: {join_names(missing)}. "
            f"Add a line for each, such as '{missing[0]}: ignore'."
        )
    raise_all(faults)


def partition(labels: Sequence[DatasetClass], label_space: str = "universal") -> Taxonomy:
    """The model's classes for these labels. The baselines 'merge' and 'concat' give each label one class."""
    if not any(label.ranks for label in labels):
        raise UnitaxError("Every class of the chosen datasets is ignored. Give at least one of them a concept.")
    groups = _by_concept(labels) if label_space == "universal" else _by_label(labels, label_space == "merge")
    groups.sort(key=lambda group: group.name)
    members: list[list[_Group]] = [[] for _ in labels]
    for group in groups:
        for index in group.holders:
            members[index].append(group)
    datasets: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for label, held in zip(labels, members, strict=True):
        datasets[label.dataset][label.name] = tuple(group.name for group in held)
        held.sort(key=lambda group: -len(group.holders))
    classes = []
    for group in groups:
        rivals = min((members[index] for index in group.holders), key=len)
        shadow = next((rival.name for rival in rivals if group.holders < rival.holders), None)
        classes.append(UniversalClass(group.name, group.concepts, shadow))
    return Taxonomy(tuple(classes), dict(sorted(datasets.items())))


@dataclass(frozen=True)
class _Group:
    name: str
    concepts: tuple[str, ...]
    holders: frozenset[int]


def _by_concept(labels: Sequence[DatasetClass]) -> list[_Group]:
    holders = defaultdict(list)
    for index, label in enumerate(labels):
        for concept in label.ranks:
            holders[concept].append(index)
    grouped = defaultdict(list)
    for concept, indexes in holders.items():
        grouped[frozenset(indexes)].append(concept)
    ranked = {indexes: _ranked(concepts, [labels[i] for i in indexes]) for indexes, concepts in grouped.items()}
    return [_Group(concepts[0], concepts, indexes) for indexes, concepts in ranked.items()]


def _by_label(labels: Sequence[DatasetClass], merge: bool) -> list[_Group]:
    grouped = defaultdict(list)
    for index, label in enumerate(labels):
        if label.ranks:
            grouped[frozenset(label.ranks) if merge else index].append(index)
    groups = []
    for indexes in grouped.values():
        equal = [labels[index] for index in indexes]
        groups.append(_Group(min(label.title for label in equal), _ranked(equal[0].ranks, equal), frozenset(indexes)))
    return groups


def _ranked(concepts: Iterable[str], holders: Sequence[DatasetClass]) -> tuple[str, ...]:
    return tuple(sorted(concepts, key=lambda concept: (min(label.ranks[concept] for label in holders), concept)))
