"""Compiling a taxonomy on its own, checked against whichever of its datasets' cards can be found."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.files import bundled
from unitax.core.names import choose, split_commas
from unitax.data.card import Card, read_card
from unitax.taxonomy.compiler import Taxonomy, partition, require_meanings
from unitax.taxonomy.resolve import DatasetClass, resolve
from unitax.taxonomy.source import Source, read_source


def compile_taxonomy(taxonomy: str | Path = "all", datasets: str | Iterable[str] | None = None) -> Taxonomy:
    """The universal classes of the chosen datasets (by default all) of a bundled taxonomy or a file."""
    return partition(chosen_classes(read_source(taxonomy), datasets))


def chosen_classes(source: Source, datasets: str | Iterable[str] | None = None) -> list[DatasetClass]:
    """The classes of the chosen datasets. An entry of `datasets` is a name or a card, and may give a folder."""
    resolved = resolve(source)
    keys = {entry.name: key for key, entry in source.entries.items()}
    cards: dict[str, Card | None] = {}
    for spec in split_commas(datasets or keys):
        name = spec.partition("=")[0]
        given = read_card(name) if name.endswith((".yaml", ".yml")) else None
        key = choose(given.name if given else name, keys, "dataset")
        cards[key] = given or _card_of(source, key)
    for key, card in cards.items():
        if card:
            require_meanings(source, key, card.names)
    return [held for key in cards for held in resolved[key].values()]


def _card_of(source: Source, dataset: str) -> Card | None:
    """NAME.yaml beside the taxonomy, else the bundled card."""
    if source.path:
        with suppress(UnitaxError):  # there may be no such file, or it may be no card
            return read_card(source.path.with_name(f"{source.entries[dataset].name}.yaml"))
    return read_card(dataset) if dataset in bundled("datasets") else None
