"""unitax compile-taxonomy"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from unitax.cli.arguments import Force, Json

_MOST_LISTED = 400
_MOST_NOTES = 10

app = Typer()


@app.command()
def compile_taxonomy(
    file: Annotated[str, Argument(metavar="FILE", help="A taxonomy file, or a bundled one: rvc or all.")],
    datasets: Annotated[str | None, Option(metavar="LIST", help="Comma-separated names; by default all.")] = None,
    json: Json = False,
    relations: Annotated[bool, Option(help="List every related pair of classes in the JSON.")] = True,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write JSON, GraphML and an HTML explorer here.")] = None,
    force: Force = False,
) -> None:
    """Turn class meanings into universal classes."""
    import sys
    from collections import Counter
    from json import dumps

    from unitax.cli.output import say, say_json, say_table
    from unitax.core.names import join_names
    from unitax.core.outputs import Outputs
    from unitax.data.meanings import chosen_classes
    from unitax.taxonomy.compiler import partition
    from unitax.taxonomy.graph import RULES, LabelGraph, explain
    from unitax.taxonomy.source import read_source

    if out:
        outputs = Outputs(out, "compile-taxonomy", force)
        outputs.claim(out / name for name in ("compiled.json", "graph.graphml", "explorer.html"))
    source = read_source(file)
    labels = chosen_classes(source, datasets)
    taxonomy = partition(labels)
    graph = LabelGraph(taxonomy)
    if out:
        from unitax.report.explorer import explorer_page

        outputs.write(out / "compiled.json", dumps(graph.to_data(relations), indent=1) + "\n")
        outputs.write(out / "graph.graphml", graph.to_graphml())
        outputs.write(out / "explorer.html", explorer_page(graph, source))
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
    if notes := graph.shadow_notes():
        say()
        say("\n".join(notes[:_MOST_NOTES]))
        if len(notes) > _MOST_NOTES:
            say(f"... and {len(notes) - _MOST_NOTES:,} more, in the column 'shadowed by'.")
        say("Where you need to tell such a pair apart, add a dataset that labels them apart. Otherwise do nothing.")
