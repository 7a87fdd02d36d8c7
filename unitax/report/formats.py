"""The leaderboard as files. In each format, names are escaped so that they stay text."""

import json
import re
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from unitax.core.errors import UnitaxError
from unitax.core.names import printable
from unitax.core.outputs import claim_file
from unitax.core.spreadsheet import as_cell
from unitax.report.leaderboard import Leaderboard
from unitax.report.summary import options_text

_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a row's end, [ and * would be read as its arguments
    "*": "{*}",
    **{character: "\\" + character for character in "&%$#_{}"},
}


def write_leaderboard(board: Leaderboard, path: Path, force: bool = False) -> None:
    if path.suffix.lower() not in FORMATS:
        raise UnitaxError(f"Cannot tell the format of {path}. End its name with one of: {', '.join(FORMATS)}.")
    claim_file(path, "leaderboard", force).write(path, FORMATS[path.suffix.lower()](board))


def _html(board: Leaderboard) -> str:
    from unitax.report.pages import render

    return render("leaderboard.html", title="Leaderboard", tables=board.tables(), notes=board.notes())


def _markdown(board: Leaderboard) -> str:
    def text(cell: str) -> str:
        return (
            re.sub(r"([\\`*_\[\]|~$#@]|:(?=\S))", r"\\\1", printable(cell)).replace("&", "&amp;").replace("<", "&lt;")
        )

    blocks = []
    for table in board.tables():
        header, *rows = ["| " + " | ".join(map(text, row)) + " |" for row in (table.header, *table.rows)]
        blocks += [f"### {text(table.title)}", "\n".join([header, "|---|" + "--:|" * (len(table.header) - 1), *rows])]
    return "\n\n".join([*blocks, *map(text, board.notes())]) + "\n"


def _latex(board: Leaderboard) -> str:
    def text(cell: str) -> str:
        return "".join(_LATEX.get(character, character) for character in printable(cell))

    blocks = []
    for table in board.tables():
        header, *rows = [" & ".join(map(text, row)) + r" \\" for row in (table.header, *table.rows)]
        begin = rf"\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}"
        blocks += [
            text(table.title),
            "\n".join([begin, r"\hline", header, r"\hline", *rows, r"\hline", r"\end{tabular}"]),
        ]
    return "\n\n".join([*blocks, *map(text, board.notes())]) + "\n"


def _json(board: Leaderboard) -> str:
    published = [asdict(table) for table in board.published]
    data = {"format": 1, "metric": board.metric, "split": board.split, "runs": board.records(), "published": published}
    return json.dumps(data, indent=1) + "\n"


def _csv(board: Leaderboard) -> str:
    import pandas

    def text(cell: object) -> object:
        cell = ", ".join(cell) if isinstance(cell, list) else cell
        return as_cell(cell) if isinstance(cell, str) else cell

    rows = []
    for record in board.records():
        cells = {
            f"{name} {key}": value for name, score in record.pop("datasets").items() for key, value in score.items()
        }
        rows.append(record | {"options": options_text(record["options"]), "split": board.split} | cells)
    for table in board.published:
        for name, *values in table.rows:
            cells = {
                f"{key} published": round(float(v) / 100, 3) for key, v in zip(table.header[1:], values, strict=True)
            }
            rows.append({"run": name, "group": table.title, "split": "test server"} | cells)
    frame = pandas.DataFrame([{text(key): text(value) for key, value in row.items()} for row in rows], dtype=object)
    return frame.to_csv(index=False, lineterminator="\n")


FORMATS: dict[str, Callable[[Leaderboard], str]] = {
    ".html": _html,
    ".md": _markdown,
    ".csv": _csv,
    ".json": _json,
    ".tex": _latex,
}
