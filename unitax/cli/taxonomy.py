"""unitax compile-taxonomy"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from unitax.cli.arguments import Json

_MOST_LISTED = 400

app = Typer()


@app.command()
def compile_taxonomy(
    file: Annotated[str, Argument(metavar="FILE", help="A taxonomy file, or a bundled one: rvc or all.")],
    datasets: Annotated[str | None, Option(metavar="LIST", help="Comma-separated names; by default all.")] = None,
    json: Json = False,
    relations: Annotated[bool, Option(help="List every related pair of classes in the JSON.")] = True,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write JSON, GraphML and an HTML explorer here.")] = None,
) -> None:
    """Turn class meanings into universal classes."""
    import sys
    from collections import Counter

    from unitax.cli.output import say, say_json, say_table
    from unitax.core.files import write_file, write_json
    from unitax.core.names import join_names
    from unitax.taxonomy.compiler import chosen_classes, partition
    from unitax.taxonomy.graph import RULES, LabelGraph, explain
    from unitax.taxonomy.source import read_source

    source = read_source(file)
    labels = chosen_classes(source, datasets)
    taxonomy = partition(labels)
    graph = LabelGraph(taxonomy)
    if out:
        from unitax.report.explorer import explorer_page

        write_json(out / "compiled.json", graph.to_data(relations))
        write_file(out / "graph.graphml", graph.to_graphml())
        write_file(out / "explorer.html", explorer_page(graph, source))
        print(f"Wrote compiled.json, graph.graphml and explorer.html to {out}.", file=sys.stderr)
    if json:
        say_json(graph.to_data(relations))
        return

    causes = graph.causes()
    shown = taxonomy.classes[:_MOST_LISTED]
    rows = ([u.name, causes[u.name][0], explain(*causes[u.name]), u.shadowed_by or ""] for u in shown)
    say_table(["universal class", "rule", "why", "shadowed by"], rows, left=4)
    if len(shown) < len(taxonomy.classes):
        say(f"... and {len(taxonomy.classes) - len(shown):,} more; --json and --out give them all.")
    say()
    for label in [label for label in labels if label.lost][:_MOST_LISTED]:
        say(f"{label.title} loses {join_names(label.lost)}, which its dataset labels apart.")
    say(f"{len(graph.members):,} classes of {len(taxonomy.datasets)} datasets give {len(causes):,} universal classes:")
    counts = Counter(rule for rule, _ in causes.values())
    for rule, meaning in RULES.items():
        say(f"{counts[rule]:6,}  {rule}: {meaning}")
    if shadowed := [universal.name for universal in taxonomy.classes if universal.shadowed_by]:
        say(f"No label favours these {len(shadowed)} over the class that shadows them: {join_names(shadowed)}.")
