"""unitax leaderboard, compare and report"""

from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from unitax.cli import arguments as shared
from unitax.core.errors import UnitaxError

if TYPE_CHECKING:
    from unitax.inference.segmenter import Segmenter
    from unitax.report.summary import TextTable

app = Typer()
Runs = Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders that hold runs.")]
Only = Annotated[str | None, Option(metavar="LIST", help="Compare on these datasets only.")]


@app.command()
def leaderboard(
    runs: Runs,
    datasets: Only = None,
    split: shared.Split = "val",
    open: Annotated[bool, Option("--open", help="Rank by miou_open, where OOD pixels are misses.")] = False,
    published: Annotated[bool, Option("--published", help="Add the RVC 2020 test-server figures.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write .html, .md, .csv, .json or .tex.")] = None,
    force: shared.Force = False,
) -> None:
    """Rank runs by mIoU."""
    from unitax.cli.output import Terminal, say
    from unitax.report.formats import write_leaderboard
    from unitax.report.leaderboard import build_leaderboard

    board = build_leaderboard(runs, split, "miou_open" if open else "miou", datasets, published, Terminal())
    if out:
        write_leaderboard(board, out, force)
    for table in board.tables():
        _say_titled(table)
    for note in board.notes():
        say(note)


@app.command()
def compare(
    runs: Runs,
    datasets: Only = None,
    split: shared.Split = "val",
    json: shared.Json = False,
    out: Annotated[Path | None, Option(metavar="FILE.html", help="Also write a page, with pictures.")] = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
    force: shared.Force = False,
) -> None:
    """Show which classes and frames a run gains or loses.

    Each run is compared with those before it, so name the baseline first.
    """
    from unitax.cli.output import Terminal, say, say_json
    from unitax.core.outputs import claim_file
    from unitax.report.comparison import NOTES, compare_runs, overview

    if out and out.suffix.lower() != ".html":
        raise UnitaxError(f"'compare' writes a page, so end {out} with .html. For the figures, use --json.")
    progress, outputs = Terminal(), claim_file(out, "compare", force) if out else None
    comparisons = compare_runs(runs, split, datasets, progress)
    if out and outputs:
        from unitax.report.comparison_page import comparison_page

        load = cache(partial(_segmenter_of, device=device, model=model))
        outputs.write(out, comparison_page(comparisons, load, progress))
    if json:
        say_json([comparison.record() for comparison in comparisons])
        return
    for comparison in comparisons:
        _say_titled(comparison.class_table())
        if comparison.frames:
            _say_titled(comparison.frame_table())
    _say_titled(overview(comparisons), left=3)
    for note in dict.fromkeys([*NOTES, *(note for comparison in comparisons for note in comparison.notes())]):
        say(note)


@app.command()
def report(
    run: shared.RunFolder,
    datasets: Annotated[
        str | None, Option(metavar="LIST", help="Where scored datasets lie that the run cannot find.")
    ] = None,
    data_root: shared.DataRoot = None,
    taxonomy: shared.ExtendedTaxonomy = None,
    model: shared.Model = None,
    device: shared.Device = "auto",
) -> None:
    """Write a run's report.html again, from its stored scores."""
    from unitax.cli.output import Terminal, say
    from unitax.report.run_page import rebuild_report
    from unitax.runs.run import Run

    opened = Run(run)
    at_hand = opened.datasets(datasets, data_root) if datasets or data_root else []
    rebuild_report(opened, cache(partial(shared.segmenter_from, run, device, taxonomy, model)), at_hand, Terminal())
    say(f"Wrote {opened.report}")


def _segmenter_of(run: Path, device: str, model: str | None) -> "Segmenter":
    """Of several runs, `model` is for those that need it."""
    from unitax.models.names import needs_code
    from unitax.runs.run import Run

    return shared.segmenter_from(run, device, model=model if needs_code(Run(run).config.model.name) else None)


def _say_titled(table: "TextTable", left: int = 1) -> None:
    from unitax.cli.output import say, say_table

    say(table.title)
    say_table(table.header, table.rows, left)
    say()
