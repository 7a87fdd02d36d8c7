"""How the classes of different datasets relate, and which rule made each universal class."""

import re
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from unitax.core.names import join_names, printable
from unitax.taxonomy.compiler import Taxonomy
from unitax.taxonomy.source import OTHER

RULES = {
    "alone": "only one dataset labels it",
    "merge": "equal classes were merged",
    "subset": "a smaller class was cut out of a larger one",
    "overlap": "overlapping classes were split",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class LabelGraph:
    """The datasets' classes ('dataset/class') on one side and the universal classes that they hold on the other."""

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy
        self.members = {
            f"{dataset}/{name}": frozenset(members)
            for dataset, classes in taxonomy.datasets.items()
            for name, members in sorted(classes.items())
            if members
        }
        self.holders: dict[str, list[str]] = defaultdict(list)
        for label, members in self.members.items():
            for universal in members:
                self.holders[universal].append(label)

    def relations(self) -> Iterator[dict[str, str]]:
        """Every pair of classes that share pixels. For 'subset', a lies inside b."""
        for a, ours in self.members.items():
            for b in sorted({label for universal in ours for label in self.holders[universal] if label > a}):
                theirs = self.members[b]
                if theirs < ours:
                    yield {"a": b, "b": a, "kind": "subset"}
                else:
                    yield {
                        "a": a,
                        "b": b,
                        "kind": "merge" if ours == theirs else "subset" if ours < theirs else "overlap",
                    }

    def causes(self) -> dict[str, tuple[str, list[str]]]:
        """For each universal class, the key in RULES that made it and the labels which that rule was applied to."""
        rivals: dict[str, tuple[str, list[str]]] = {}
        causes = {}
        for universal in self.taxonomy.names:
            holders = sorted(self.holders[universal], key=lambda label: len(self.members[label]))
            narrowest, widest = holders[0], holders[-1]
            own = self.members[narrowest]
            if len(self.members[widest]) == 1:
                causes[universal] = ("merge" if len(holders) > 1 else "alone", holders)
            elif len(own) == 1:
                causes[universal] = ("subset", [narrowest, widest])
            elif crossing := next((label for label in holders if not own <= self.members[label]), None):
                causes[universal] = ("overlap", [narrowest, crossing])
            else:  # what remains of the narrowest holder
                if narrowest not in rivals:
                    rivals[narrowest] = self._cutter(narrowest)
                causes[universal] = rivals[narrowest]
        return causes

    def _cutter(self, label: str) -> tuple[str, list[str]]:
        own = self.members[label]
        others = sorted({other for universal in own for other in self.holders[universal]})
        cutters = [other for other in others if not own <= self.members[other]]
        crossing = next((other for other in cutters if not self.members[other] < own), None)
        return ("overlap", [label, crossing]) if crossing else ("subset", [cutters[0], label])

    def shadow_notes(self) -> list[str]:
        """For each shadowed class, what a model will do instead."""
        return [
            f"{u.name} will be predicted as {u.shadowed_by}: both lie in {join_names(self.holders[u.name], 3)}, "
            f"and only {u.shadowed_by} is also labelled without the other."
            for u in self.taxonomy.classes
            if u.shadowed_by and u.name != OTHER
        ] + [
            f"Things that no concept names ('{OTHER}') will be predicted as a known class such as {u.shadowed_by}, "
            f"since they lie together in {join_names(self.holders[u.name], 3)}."
            for u in self.taxonomy.classes
            if u.shadowed_by and u.name == OTHER
        ]

    def to_data(self, relations: bool = True) -> dict[str, Any]:
        """The compiled taxonomy, with each class's rule."""
        data, causes = self.taxonomy.to_data(), self.causes()
        for universal in data["classes"]:
            universal["rule"], universal["because"] = causes[universal["name"]]
        return data | ({"relations": list(self.relations())} if relations else {})

    def to_networkx(self) -> Any:
        """A DiGraph with edges of kind 'holds' from labels to universal classes, and the relations between labels."""
        import networkx  # a tenth of a second that plain compiling does without

        graph = networkx.DiGraph()
        causes = self.causes()
        for universal in self.taxonomy.classes:
            graph.add_node(
                f"universal:{universal.name}",
                kind="universal",
                name=universal.name,
                concepts=", ".join(universal.concepts),
                rule=causes[universal.name][0],
                shadowed_by=universal.shadowed_by or "",
            )
        for label, members in self.members.items():
            dataset, _, name = label.partition("/")
            graph.add_node(label, kind="label", name=name, dataset=dataset)
            graph.add_edges_from(((label, f"universal:{member}") for member in sorted(members)), kind="holds")
        graph.add_edges_from((pair["a"], pair["b"], {"kind": pair["kind"]}) for pair in self.relations())
        return graph

    def to_graphml(self) -> bytes:
        """With the control characters that XML cannot hold spelt out."""
        import networkx

        file = BytesIO()
        networkx.write_graphml_xml(self.to_networkx(), file)
        return _NOT_IN_XML.sub(lambda found: printable(found[0]), file.getvalue().decode()).encode()


def explain(rule: str, labels: list[str]) -> str:
    """One of `LabelGraph.causes` in a few words."""
    if rule == "subset":
        return f"{labels[0]} lies inside {labels[1]}"
    if rule == "overlap":
        return f"{labels[0]} overlaps {labels[1]}"
    return " = ".join(labels[:2]) + (f" = {len(labels) - 2} more" if len(labels) > 2 else "")
