"""What a taxonomy knows that helps with a new dataset: what names mean, and which concepts belong together."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from unitax.core.words import GROUPS, bare, is_numbered, nearly
from unitax.taxonomy.resolve import DatasetClass
from unitax.taxonomy.source import OTHER


class Named(NamedTuple):
    """The concepts that a class's name stands for, the main one first."""

    concepts: tuple[str, ...] = ()
    exact: bool = False


class Vocabulary:
    def __init__(self, classes: Sequence[DatasetClass], concepts: Sequence[str]) -> None:
        things = [held for held in classes if held.ranks and OTHER not in held.ranks]
        votes: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        for held in things:
            if not is_numbered(held.name):
                votes[bare(held.name)][tuple(held.ranks)] += 1
        self.meanings = {
            word: known for word, group in GROUPS.items() if (known := tuple(c for c in group if c in concepts))
        }
        self.meanings |= {bare(concept): (concept,) for concept in concepts if not is_numbered(concept)}
        self.meanings |= {word: counts.most_common(1)[0][0] for word, counts in votes.items()}

        groups: list[Iterable[str]] = [*(held.ranks for held in things), *GROUPS.values()]
        self._groups: dict[str, set[int]] = defaultdict(set)
        for number, group in enumerate(groups):
            for concept in group:
                self._groups[concept].add(number)

    def look_up(self, name: str) -> Named:
        if is_numbered(name):
            return Named()
        if bare(name) in self.meanings:
            return Named(self.meanings[bare(name)], exact=True)
        return Named(self.meanings.get(nearly(name, self.meanings) or "", ()))

    def kinship(self, first: str, second: str) -> int:
        """How many known classes hold both concepts. With none, they are unrelated, as bus and tree are."""
        return len(self._groups[first] & self._groups[second])
