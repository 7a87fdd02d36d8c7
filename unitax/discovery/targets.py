"""The classes that `relabel` writes: a dataset's, or the model's own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.names import name_key
from unitax.core.schema import validate
from unitax.core.yamlfile import dump_yaml
from unitax.data.card import Card
from unitax.data.dataset import Dataset
from unitax.data.labels import Labels
from unitax.data.space import LabelSpace
from unitax.discovery.opinions import Concepts, class_concepts
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import Entry, Meaning, Source, Term

UNIVERSAL = "universal"
PLAIN_LAYOUT = {"layouts": [{"images": "images/*", "masks": "masks/*"}], "splits": {"train": {}}}


@dataclass(frozen=True)
class Target:
    card: Card  # under the name of the dataset to be written
    concepts: list[Concepts]  # of each row of the card
    labels: Labels  # what `predict` decodes to: the card's scored rows
    dataset: Dataset | None = None  # whose classes these are


def targets_for(space: LabelSpace, to: str | Path, names: Sequence[str | None]) -> tuple[list[Target], str]:
    """A target under each name, and the text of a taxonomy that knows them all, if the model's does not.

    `to` is 'universal', a dataset's name or a card, whose files need not be there. The name None stands for its own.
    """
    target, entry = _universal(space) if is_universal(to) else _dataset(space, str(to))
    targets, source = [], space.source
    for name in names:
        card = validate(Card, target.card.to_data() | {"name": name or target.card.name}, "--name")
        targets.append(replace(target, card=card))
        source = _with_entry(source, replace(entry, name=card.name), targets[-1])
    if source == space.source:
        return targets, ""
    return targets, "# Written by 'unitax relabel': the run's taxonomy and, last, what it wrote.\n" + dump_yaml(
        source.to_data()
    )


def is_universal(to: str | Path) -> bool:
    return name_key(str(to)) == UNIVERSAL


def _dataset(space: LabelSpace, to: str) -> tuple[Target, Entry]:
    dataset = space.open([to])[0]
    card = dataset.card
    target = Target(card, [[*held.ranks] for held in space.meanings(card)], space.labels(card), dataset)
    return target, Entry(card.name, {}, like=card.name)


def _universal(space: LabelSpace) -> tuple[Target, Entry]:
    labels, concepts = space.labels(), class_concepts(space)
    if len({concept for held in concepts for concept in held}) < sum(map(len, concepts)):
        raise UnitaxError(
            "The classes of a 'merge' or 'concat' baseline overlap, so they cannot label a dataset. "
            "Name a dataset with --to."
        )
    card = Card.model_validate({"name": UNIVERSAL, "void": labels.void, "classes": labels.to_data()} | PLAIN_LAYOUT)
    # Where a class equals a training label, it is said to be that label. Only so can it be a whole less its parts.
    trained = [dataset.card for dataset in space.datasets if name_key(dataset.name) in space.source.entries]
    titles = {frozenset(held.ranks): held.title for other in trained[::-1] for held in space.meanings(other)}
    meanings = {}
    for title, held in zip(labels.names, concepts, strict=True):
        terms = [titles[frozenset(held)]] if frozenset(held) in titles else [c for c in held if "#" not in c]
        meanings[name_key(title)] = Meaning(title, tuple(map(Term, terms)))
    return Target(card, concepts, labels), Entry(UNIVERSAL, meanings)


def _with_entry(source: Source, entry: Entry, target: Target) -> Source:
    """The taxonomy with meanings for the target's card, once they are known to come out as its concepts."""
    key = name_key(entry.name)
    taken = key in source.entries
    source = source if taken else Source(source.concepts, source.entries | {key: entry})
    found = {name: set(held.ranks) for name, held in resolve(source)[key].items()}
    if all(found.get(name_key(n)) == set(held) for n, held in zip(target.card.names, target.concepts, strict=True)):
        return source
    if taken:
        raise UnitaxError(f"The taxonomy has other meanings for a dataset '{entry.name}'. Choose another --name.")
    raise UnitaxError("A taxonomy file cannot express this model's universal classes. Name a dataset with --to.")
