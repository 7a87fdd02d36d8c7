"""From meanings to sets of concepts: references, parts, `rest`, and making a dataset's classes disjoint."""

from collections import defaultdict
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

from unitax.core.errors import UnitaxError, raise_all
from unitax.core.names import join_names, name_key, suggestion
from unitax.taxonomy.source import OTHER, Label, Meaning, Source, Term

# A concept's rank in a class is its position in the list, or one of these where the class holds it unlisted.
_AS_PART, _AS_OTHER, _AS_REST = 1 << 30, 1 << 31, 1 << 32
Ranks = dict[str, int]


@dataclass(frozen=True)
class DatasetClass:
    """A class with its concepts, the main one first. An ignored class has none."""

    dataset: str
    name: str
    ranks: Ranks
    lost: tuple[str, ...] = ()  # the classes of its own dataset that were taken out of it

    @property
    def title(self) -> str:
        return f"{self.dataset}/{self.name}"


def resolve(source: Source) -> dict[str, dict[str, DatasetClass]]:
    """Every class of every dataset in the file, by folded names."""
    return _Resolver(source).run()


def parts_of(source: Source) -> dict[str, list[str]]:
    """The parts that were cut out of each concept."""
    resolver = _Resolver(source)
    resolver.run()
    return dict(resolver.children)


class _Resolver:
    """A class depends on those that it refers to, on its siblings and on every part in the file, and any of those may
    depend on it in turn. So the file is evaluated in passes until nothing changes, usually after two or three."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.datasets = {key: source.meanings(key) for key in sorted(source.entries)}
        self.meanings = {(key, name): m for key, meanings in self.datasets.items() for name, m in meanings.items()}
        self.terms = {label: m.terms for label, m in self.meanings.items() if not isinstance(m.terms, str)}
        self.parts = {
            self.part_name(label, term): term for label, terms in self.terms.items() for term in terms if term.part
        }
        self.used = {name_key(term.name) for terms in self.terms.values() for term in terms if term.label is None}
        self.everything = {*source.concepts, *self.used, *self.parts}
        self.sets: dict[Label, Ranks] = {}
        self.lost: dict[Label, list[Label]] = {}
        self.children: dict[str, list[str]] = {}

    def run(self) -> dict[str, dict[str, DatasetClass]]:
        self.check_names()
        order = self.order()
        for _ in range(2 * len(self.datasets) + 50):
            before = (dict(self.sets), self.children)
            for labels in order:
                self.evaluate(labels)
            self.children = self.cut_parts()
            if before == (self.sets, self.children):
                break
        else:
            label = next((label for label in self.sets if self.sets[label] != before[0].get(label)), order[0][0])
            raise UnitaxError(
                f"{self.meanings[label].where}: a cycle of references: '{self.title(label)}' depends on what is left "
                "of itself. List its concepts instead."
            )
        raise_all([fault for labels in order for fault in self.clashes(labels)])
        return {
            key: {name: self.result((key, name), meaning) for name, meaning in self.datasets[key].items()}
            for key in self.source.entries
        }

    def result(self, label: Label, meaning: Meaning) -> DatasetClass:
        lost = tuple(sorted(self.meanings[inner].name for inner in self.lost.get(label, ())))
        return DatasetClass(self.source.entries[label[0]].name, meaning.name, self.sets[label], lost)

    def title(self, label: Label) -> str:
        return f"{self.source.entries[label[0]].name}/{self.meanings[label].name}"

    def part_name(self, label: Label, term: Term) -> str:
        number = [other for other in self.terms[label] if other.part].index(term) + 1
        return "/".join(label) + (f"#{number}" if number > 1 else "")

    def check_names(self) -> None:
        faults = []
        declared = self.source.concepts
        for term in (term for terms in self.terms.values() for term in terms):
            label = term.label
            if label is None:
                if declared and name_key(term.name) not in declared and name_key(term.name) != OTHER:
                    hint = suggestion(term.name, declared)
                    faults.append(f"{term.where}: unknown concept '{term.name}'. {hint} New ones go under 'concepts:'.")
            elif label[0] not in self.datasets:
                faults.append(f"{term.where}: unknown dataset in '{term.name}'. {suggestion(label[0], self.datasets)}")
            elif label not in self.meanings:
                names = (meaning.name for meaning in self.datasets[label[0]].values())
                faults.append(f"{term.where}: unknown class '{term.name}'. {suggestion(label[1], names)}")
            if len(faults) == 20:  # a suggestion searches all names, which is slow in a huge file
                break
        raise_all(faults)

    def order(self) -> list[list[Label]]:
        """Each dataset's classes, arranged so that a class mostly comes after those that it refers to."""
        needs = {label: [t.label for t in self.terms.get(label, ()) if t.label] for label in self.meanings}
        try:
            labels = list(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = error.args[1][::-1]
            raise UnitaxError(
                f"{self.meanings[cycle[0]].where}: a cycle of references: {' -> '.join(map(self.title, cycle))}. "
                "Give one of them concepts."
            ) from None
        grouped: dict[str, list[Label]] = defaultdict(list)
        for label in reversed(labels):
            grouped[label[0]].append(label)
        return [group[::-1] for group in reversed(grouped.values())]

    def evaluate(self, labels: list[Label]) -> None:
        """One dataset's sets, from the present state of everything else."""
        whole: dict[Label, Ranks] = {}
        holders = defaultdict(list)
        for label in labels:
            whole[label] = self.expand(label)
            for concept in whole[label]:
                holders[concept].append(label)
        inside = defaultdict(list)
        for inner, ranks in whole.items():
            for outer in holders[next(iter(ranks))] if ranks else ():
                if ranks.keys() < whole[outer].keys():
                    inside[outer].append(inner)
        for label, ranks in whole.items():
            self.lost[label] = inside.get(label, [])
            if self.lost[label]:
                gone = {concept for inner in inside[label] for concept in whole[inner]}
                ranks = _renumbered({concept: rank for concept, rank in ranks.items() if concept not in gone})
            elif self.meanings[label].terms == "rest":
                ranks = {OTHER: _AS_OTHER} | dict.fromkeys(sorted(self.everything - holders.keys() - {OTHER}), _AS_REST)
            self.sets[label] = ranks

    def expand(self, label: Label) -> Ranks:
        ranks: Ranks = {}
        for term in self.terms.get(label, ()):
            if term.label and not term.part:
                found = self.sets.get(term.label, {})
            else:
                found = self.with_parts(self.part_name(label, term) if term.part else name_key(term.name))
            for concept, rank in found.items():
                ranks[concept] = min(ranks.get(concept, _AS_REST), rank if rank >= _AS_PART else len(ranks))
        return _renumbered(ranks)

    def with_parts(self, concept: str) -> Ranks:
        ranks, waiting = {concept: 0}, [concept]
        while waiting:
            parts = [part for part in self.children.get(waiting.pop(), ()) if part not in ranks]
            ranks.update(dict.fromkeys(parts, _AS_PART))
            waiting += parts
        return ranks

    def cut_parts(self) -> dict[str, list[str]]:
        """The parts of each concept."""
        children = defaultdict(list)
        for part, term in sorted(self.parts.items()):
            if whole := next(iter(self.sets[term.label]), None) if term.label else name_key(term.name):
                children[whole].append(part)
        return children

    def clashes(self, labels: list[Label]) -> list[str]:
        faults = []
        owner: dict[str, Label] = {}
        for label in sorted(labels, key=lambda label: _line(self.meanings[label].where)):
            place, title, ranks = self.meanings[label].where, self.title(label), self.sets[label]
            for term in self.terms.get(label, ()):
                if term.part and term.label and not self.sets[term.label] and not self.lost[term.label]:
                    faults.append(f"{term.where}: '{term.name}' is ignored, so it has no parts. Use a new concept.")
            if not ranks and self.lost[label]:
                inner = join_names(self.meanings[other].name for other in self.lost[label])
                faults.append(f"{place}: nothing is left of '{title}' after {inner}. Add a concept, or 'ignore' it.")
            for other in sorted({owner[concept] for concept in ranks if concept in owner}):
                rival = f"'{self.title(other)}' ({self.meanings[other].where})"
                if ranks.keys() == self.sets[other].keys():
                    faults.append(
                        f"{place}: '{title}' equals {rival}. Make one a {{part_of: ...}} the other, or give one "
                        "class both ids in the card."
                    )
                else:
                    shared = join_names(concept for concept in ranks if concept in self.sets[other])
                    faults.append(f"{place}: '{title}' overlaps {rival} in {shared}. Take that out of one of them.")
            owner.update(dict.fromkeys(ranks, label))
        return faults


def _renumbered(ranks: Ranks) -> Ranks:
    """In order of rank, with the listed concepts counted from 0 again."""
    ordered = sorted(ranks.items(), key=lambda item: item[1])
    return {concept: rank if rank >= _AS_PART else position for position, (concept, rank) in enumerate(ordered)}


def _line(place: str) -> int:
    return int(place.rpartition(":")[2] or 0)
