"""The classes that `relabel` writes: a dataset's, or the model's own."""

from dataclasses import dataclass
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.names import name_key
from unitax.core.schema import validate
from unitax.core.yamlfile import dump_yaml
from unitax.data.card import Card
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
    taxonomy: Source | None = None  # the model's with this dataset added, where it lacks that name

    def meanings_text(self) -> str:
        assert self.taxonomy
        return "# Written by 'unitax relabel': the run's taxonomy, with this dataset last.\n" + dump_yaml(
            self.taxonomy.to_data()
        )


def target_for(space: LabelSpace, to: str | Path, name: str | None = None) -> Target:
    """`to` is 'universal', a dataset's name or a card. Its files need not be there."""
    if name_key(str(to)) == UNIVERSAL:
        return _universal(space, name or UNIVERSAL)
    card = space.open([str(to)])[0].card
    concepts: list[Concepts] = [[*held.ranks] for held in space.meanings(card)]
    if name is None or name_key(name) == name_key(card.name):
        return Target(card, concepts, space.labels(card))
    renamed = validate(Card, card.to_data() | {"name": name}, "--name")
    taxonomy = _with_entry(space, Entry(name, {}, like=card.name), renamed, concepts)
    return Target(renamed, concepts, space.labels(card), taxonomy)


def _universal(space: LabelSpace, name: str) -> Target:
    labels, concepts = space.labels(), class_concepts(space)
    if len({concept for held in concepts for concept in held}) < sum(map(len, concepts)):
        raise UnitaxError(
            "The classes of a 'merge' or 'concat' baseline overlap, so they cannot label a dataset. "
            "Name a dataset with --to."
        )
    data = {"name": name, "void": labels.void, "classes": labels.to_data()} | PLAIN_LAYOUT
    card = validate(Card, data, "--name")
    # Where a class equals a training label, it is said to be that label. Only so can it be a whole less its parts.
    trained = [dataset.card for dataset in space.datasets if name_key(dataset.name) in space.source.entries]
    titles = {frozenset(held.ranks): held.title for other in trained[::-1] for held in space.meanings(other)}
    meanings = {}
    for title, held in zip(labels.names, concepts, strict=True):
        terms = [titles[frozenset(held)]] if frozenset(held) in titles else [c for c in held if "#" not in c]
        meanings[name_key(title)] = Meaning(title, tuple(map(Term, terms)))
    return Target(card, concepts, labels, _with_entry(space, Entry(name, meanings), card, concepts))


def _with_entry(space: LabelSpace, entry: Entry, card: Card, concepts: list[Concepts]) -> Source:
    """The space's taxonomy with meanings for the card, once they are known to come out as `concepts`."""
    key, source = name_key(entry.name), space.source
    taken = key in source.entries
    source = Source(source.concepts, source.entries if taken else source.entries | {key: entry})
    found = {row: set(held.ranks) for row, held in resolve(source)[key].items()}
    if found == {name_key(row): set(held) for row, held in zip(card.names, concepts, strict=True)}:
        return source
    if taken:
        raise UnitaxError(f"The taxonomy has other meanings for a dataset '{entry.name}'. Choose another --name.")
    raise UnitaxError("A taxonomy file cannot express this model's universal classes. Name a dataset with --to.")
