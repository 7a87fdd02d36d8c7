"""unitax leaderboard"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from unitax.cli.arguments import Split

app = Typer()


@app.command()
def leaderboard(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Runs, or folders that hold runs.")],
    datasets: Annotated[str | None, Option(metavar="LIST", help="Compare on these datasets only.")] = None,
    split: Split = "val",
    open: Annotated[bool, Option("--open", help="Rank by miou_open, where OOD pixels are misses.")] = False,
    published: Annotated[bool, Option("--published", help="Add the RVC 2020 test-server figures.")] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write .html, .md, .csv, .json or .tex.")] = None,
) -> None:
    """Compare runs by mIoU per dataset."""
    from unitax.cli.output import Terminal, say, say_table
    from unitax.report.formats import write_leaderboard
    from unitax.report.leaderboard import build_leaderboard

    board = build_leaderboard(runs, split, "miou_open" if open else "miou", datasets, published, Terminal())
    if out:
        write_leaderboard(board, out)
    for table in board.tables():
        say(table.title)
        say_table(table.header, table.rows)
        say()
    for note in board.notes():
        say(note)
