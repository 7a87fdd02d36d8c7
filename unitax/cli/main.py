"""The `unitax` command."""

import io
import sys
from typing import Annotated

import typer

from unitax import __version__
from unitax.cli import data, demo, discover, evaluate, labels, leaderboard, models, predict, taxonomy, train
from unitax.core.errors import UnitaxError
from unitax.core.memory import keep_freed_memory

# Plain help: drawing it with rich would double the time to the first word.
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
for commands in (demo, taxonomy, train, models, evaluate, leaderboard, predict, discover, labels):
    app.add_typer(commands.app)
app.add_typer(data.app, name="data")


def _version(asked: bool) -> None:
    if asked:
        print(f"unitax {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Train one semantic segmentation model on many datasets whose labels disagree. Start with: unitax demo"""
    keep_freed_memory()


def main(arguments: list[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name that the terminal cannot show must not end the command
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="unitax")
    except (UnitaxError, OSError) as error:
        from unitax.core.names import printable

        text = str(error)
        if isinstance(error, OSError) and error.filename:
            text = f"Cannot use {error.filename}: {error.strerror}. Check the path."
        print(f"Error: {printable(text, lines=True)}", file=sys.stderr)
        sys.exit(getattr(error, "exit_code", 1))
