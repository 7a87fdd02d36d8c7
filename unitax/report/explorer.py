"""explorer.html: a compiled taxonomy to search and browse."""

from unitax.report.pages import render
from unitax.taxonomy.graph import LabelGraph, explain
from unitax.taxonomy.source import Source


def explorer_page(graph: LabelGraph, source: Source) -> str:
    """The page works out the relations of the class on show, so its size does not grow quadratically."""
    taxonomy, causes = graph.taxonomy, graph.causes()
    index = {name: position for position, name in enumerate(taxonomy.names)}
    universal = [
        {
            "name": u.name,
            "concepts": [[concept, source.concepts.get(concept, "")] for concept in u.concepts],
            "rule": causes[u.name][0],
            "why": explain(*causes[u.name]),
            "shadowed_by": u.shadowed_by,
        }
        for u in taxonomy.classes
    ]
    labels = [
        {"dataset": dataset, "name": name, "members": [index[member] for member in members]}
        for dataset, classes in taxonomy.datasets.items()
        for name, members in classes.items()
        if members
    ]
    title = f"Taxonomy {source.path.stem}" if source.path else "Taxonomy"
    return render(
        "explorer.html", title=title, datasets=[*taxonomy.datasets], data={"universal": universal, "labels": labels}
    )
