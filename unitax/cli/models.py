"""unitax import-model"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from unitax.cli.arguments import DataRoot
from unitax.core.errors import UnitaxError

app = Typer()


@app.command("import-model")
def import_model(
    checkpoint: Annotated[str, Argument(metavar="hf:REPO_OR_FOLDER", help="A segmentation model of transformers.")],
    labels: Annotated[str, Option(metavar="DATASET", help="The dataset that it was trained on: a name or CARD.yaml.")],
    out: Annotated[Path, Option(metavar="RUN", help="The run folder to write.")],
    taxonomy: Annotated[str, Option(metavar="FILE", help="The classes' meanings.")] = "all",
    data_root: DataRoot = None,
    renames: Annotated[
        list[str] | None, Option("--class", metavar="OLD=NEW", help="Match a class to the card's, or to 'ignore'.")
    ] = None,
    by_order: Annotated[bool, Option("--by-order", help="Match the classes by their place in the card.")] = False,
    size: Annotated[
        int | None, Option(metavar="N", min=32, max=8192, help="The shorter side, in place of its own input size.")
    ] = None,
    force: Annotated[bool, Option("--force", help="Replace another run in --out.")] = False,
) -> None:
    """Make a run of a published checkpoint, to predict, score and suggest with."""
    from unitax.cli.output import Terminal, say
    from unitax.inference import importing

    classes = {}
    for rename in renames or ():
        old, equals, new = rename.rpartition("=")
        if not equals:
            raise UnitaxError(f"--class takes OLD=NEW, such as tv=television, but got '{rename}'.")
        classes[old] = new
    segmenter = importing.import_model(
        checkpoint,
        labels,
        out,
        taxonomy=taxonomy,
        data_root=data_root,
        classes=classes,
        by_order=by_order,
        size=size,
        force=force,
        progress=Terminal(),
    )
    dataset = segmenter.space.datasets[0].name
    say(f"The run is in {out}. It predicts {len(segmenter.classes)} classes of {dataset}.")
    say(f"It is taken to have been trained on the train split of {dataset}, and on nothing else.")
