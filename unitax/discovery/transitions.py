"""Where each class of one dataset goes in another, such as the next generation of its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from unitax.core.names import join_names
from unitax.taxonomy.resolve import DatasetClass
from unitax.taxonomy.source import OTHER

_MOST_CONCEPTS = 6


@dataclass(frozen=True)
class Transition:
    name: str  # of the old class
    targets: Mapping[str, Sequence[str]]  # the concepts that go to each new class, other than a `rest`
    left: Sequence[str]  # the concepts that go to the `rest`, or to no class if there is none


@dataclass(frozen=True)
class Transitions:
    old: str
    new: str
    rest: str | None  # the name of the new dataset's class that means `rest`
    rows: Sequence[Transition]

    @classmethod
    def between(cls, old: Sequence[DatasetClass], new: Sequence[DatasetClass]) -> "Transitions":
        rest = next((held.name for held in new if OTHER in held.ranks), None)
        holder = {concept: held.name for held in new if held.name != rest for concept in held.ranks}
        rows = []
        for held in (held for held in old if held.ranks):
            targets: dict[str, list[str]] = {}
            for concept in (concept for concept in held.ranks if concept in holder):
                targets.setdefault(holder[concept], []).append(concept)
            left = [concept for concept in held.ranks if concept not in holder]
            rows.append(Transition(held.name, targets, ["everything else"] if OTHER in held.ranks else left))
        return cls(old[0].dataset, new[0].dataset, rest, rows)

    def table(self) -> tuple[list[str], list[list[str]]]:
        """The header and the rows, as text."""
        header = [self.old, f"becomes in {self.new}", f"falls into {self.rest}" if self.rest else "has no class there"]
        return header, [
            [row.name, "; ".join(_described(*target) for target in row.targets.items()), join_names(row.left)]
            for row in self.rows
        ]


def _described(name: str, concepts: Sequence[str]) -> str:
    concepts = [concept for concept in concepts if "/" not in concept] or concepts  # parts go without saying
    return name if [*concepts] == [name] else f"{name} ({join_names(concepts, _MOST_CONCEPTS)})"
