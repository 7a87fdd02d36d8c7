"""Colours for a model's own classes."""

from collections.abc import Mapping

from unitax.core.names import name_key
from unitax.core.words import is_background
from unitax.data.card import Card
from unitax.data.colors import BLACK, Color, distinct_colors
from unitax.taxonomy.compiler import Taxonomy
from unitax.taxonomy.source import OTHER


def universal_colors(taxonomy: Taxonomy, cards: Mapping[str, Card]) -> list[Color]:
    """Colours that can be told apart, from the cards where possible. A background is black, and so gets no tint.

    The finest dataset chooses first, in the order of its card. A class that holds several lends its colour to one.
    """
    first: dict[str, list[Color]] = {}
    later: dict[str, list[Color]] = {}
    for dataset, classes in sorted(taxonomy.datasets.items(), key=lambda item: -len(item[1])):
        members = {name_key(name): held for name, held in classes.items()}
        for entry in sorted(cards[name_key(dataset)].table, key=lambda entry: not entry.scored):
            held = members[name_key(entry.name)]
            for name in held:
                wishes = first if len(held) == 1 or name == name_key(entry.name) else later
                wishes.setdefault(name, []).append(entry.color)
    backgrounds = {c.name for c in taxonomy.classes if c.concepts[:1] == (OTHER,) or is_background(c.name)}
    order = [name for name in dict.fromkeys([*first, *later, *taxonomy.names]) if name not in backgrounds]
    chosen = distinct_colors([first.get(name, []) + later.get(name, []) for name in order])
    colors = dict(zip(order, chosen, strict=True))
    return [colors.get(name, BLACK) for name in taxonomy.names]
