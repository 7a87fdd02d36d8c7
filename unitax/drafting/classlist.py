"""Class names, from the lists that labelling tools export."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_file, read_json, read_text
from unitax.core.names import join_names, name_key
from unitax.core.yamlfile import read_yaml
from unitax.data.colors import Color
from unitax.data.patterns import entries, tops

_LIKELY_NAME = re.compile(r".*(class|label|categor|palette|colou?r|names).*\.(txt|csv|tsv|json)|config\.json", re.I)
_PER_FILE = re.compile(rb"[^\n]*\b(file_?name|file|image|image_?id|path)\"?[,;\t\r\n]", re.I)  # a table of images
_ID_HEADING = re.compile(r"id$|idx|index|value|pixel|gr[ae]y|code|^(nr|no|num|number|#)\.?$")
_HEADINGS = {
    "name": (
        "name",
        "class_name",
        "classname",
        "label_name",
        "class_names",
        "class",
        "label",
        "category",
        "classes",
        "labels",
        "title",
    ),
    "id": ("id", "pixel_value", "value", "index", "idx", "class_id", "label_id", "category_id", "class_index"),
    "r": ("r", "red"),
    "g": ("g", "green"),
    "b": ("b", "blue"),
    "color": ("color", "colour", "rgb", "hex", "color_rgb", "colour_rgb", "hex_color"),
}
_NUMBER = re.compile(r"\+?(\d+)([.,]0+)?")
# Not a colour such as #ff0000, a column headed #, or a spreadsheet's #N/A.
_COMMENT = re.compile(r'\s*"?(#(?![0-9a-fA-F]{6}\b|[,;\t]|[A-Z]{3,}[!?/]|N/A)|sep=.\W*$)')
_TRIPLE = re.compile(r"[(\[]?\s*(\d+)[\s,;]+(\d+)[\s,;]+(\d+)\s*[)\]]?")


@dataclass(frozen=True)
class Listed:
    name: str
    id: int | None = None  # without one, the place in the list counts
    color: Color | None = None


def find_class_list(folder: Path) -> tuple[Path, list[Listed]] | None:
    """The class list in a folder, or up to two levels below it. Several must agree, as Roboflow's copies do."""
    for level in tops(folder):
        paths = [Path(entry.path) for base in level for entry in entries(base) if _LIKELY_NAME.fullmatch(entry.name)]
        paths = [path for path in paths if path.name != "config.json" or "id2label" in read_text(path)]
        paths = [path for path in paths if not _PER_FILE.match(read_file(path)[:200])]
        lists = [read_class_list(path) for path in paths]
        if any(found != lists[0] for found in lists):
            raise UnitaxError(f"These class lists differ: {join_names(paths)}. Choose one with --classes FILE.")
        if lists:
            return paths[0], lists[0]
    return None


def read_class_list(path: Path) -> list[Listed]:
    load = {".json": read_json, ".yaml": read_yaml, ".yml": read_yaml}.get(path.suffix.lower())
    classes = _from_data(path, load(path)) if load else _from_text(path)
    if classes and classes[0] == Listed("__ignore__"):  # labelme's id -1
        del classes[0]
    if not classes:
        raise UnitaxError(f"{path} lists no classes. Give another file with --classes FILE.")
    names: dict[int, str] = {}
    for listed in classes:
        if listed.id is not None and names.setdefault(listed.id, listed.name) != listed.name:
            raise UnitaxError(f"{path}: both '{names[listed.id]}' and '{listed.name}' have the id {listed.id}.")
    return sorted(dict.fromkeys(classes), key=lambda listed: listed.id or 0) if names else classes


def _from_data(path: Path, data: Any) -> list[Listed]:
    if isinstance(data, dict):
        data = next(
            (data[key] for key in ("id2label", "label2id", "classes", "labels", "categories", "names") if key in data),
            data,
        )
    if isinstance(data, dict):
        by_id = any(_NUMBER.fullmatch(key.strip()) for key in data)
        data = [{"id": key, "name": value} if by_id else {"id": value, "name": key} for key, value in data.items()]
    if not isinstance(data, list):
        raise UnitaxError(f'{path} is no class list. Expected JSON like {{"0": "road", "1": "car"}}.')
    classes = []
    for number, item in enumerate(data, 1):
        fields = (
            {key: value for key, value in item.items() if value is not None}
            if isinstance(item, dict)
            else {"name": item}
        )
        columns = _columns([*fields])
        cells = [str(value).strip() for value in fields.values()]
        if "name" not in columns or not isinstance([*fields.values()][columns["name"]], str | int):
            raise UnitaxError(f"{path}: entry {number} has no name. Give another file with --classes FILE.")
        classes.append(_listed({role: cells[index] for role, index in columns.items()}, f"{path}: entry {number}"))
    return classes


def _from_text(path: Path) -> list[Listed]:
    lines = {
        number: line
        for number, line in enumerate(read_text(path).splitlines(), 1)
        if line.strip(' \t,;"\xa0') and not _COMMENT.match(line)
    }
    if any("\0" in line for line in lines.values()):
        raise UnitaxError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').")
    cvat = {
        number: re.fullmatch(r"(.+?):\s*(\d+\s*,\s*\d+\s*,\s*\d+)?\s*:[^:]*:[^:]*", line.strip())
        for number, line in lines.items()
    }
    if any(cvat.values()) or any("::" in line for line in lines.values()):
        if broken := [number for number, found in cvat.items() if not found]:
            raise UnitaxError(f"{path}:{broken[0]}: expected CVAT's 'name:r,g,b::'.")
        return [_listed({"name": f[1].strip(), "color": f[2] or ""}, f"{path}:{n}") for n, f in cvat.items() if f]
    rows = _cells(path, lines)
    for number, cells in rows.items():
        columns = _columns(cells)
        first = number == next(iter(rows))
        if first and "id" in columns and len(columns) == len(cells) and "name" not in columns:
            raise UnitaxError(f"{path}:{number}: there is no column of names. Add one, headed 'name'.")
        if "name" in columns and (len(columns) > 1 or (first and (len(cells) > 1 or path.suffix.lower() != ".txt"))):
            rows = {later: row for later, row in rows.items() if later > number and row != cells}
            if any(len(row) > len(cells) for row in rows.values()):
                late = next(later for later, row in rows.items() if len(row) > len(cells))
                raise UnitaxError(
                    f"{path}:{late}: this row has more cells than the heading. Quote names that hold a separator."
                )
            width = len(cells)
            columns |= _unknown_id_column(path, cells, columns, list(rows.values()))
            break
    else:
        width = max(map(len, rows.values()), default=1)
        columns = _columns_by_content(path, rows, width)
    padded = {number: [*cells, *[""] * width] for number, cells in rows.items()}
    return [_listed({role: cells[i] for role, i in columns.items()}, f"{path}:{n}") for n, cells in padded.items()]


def _cells(path: Path, lines: dict[int, str]) -> dict[int, list[str]]:
    """Each line's cells, with the separator that most lines have. Without one, numbers beside a name are cut off."""

    def split(line: str, separator: str) -> list[str]:
        cells = [
            cell.strip() for cell in next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        ]
        return cells[: max(index for index, cell in enumerate(["x", *cells]) if cell)]

    try:
        tables = [{number: split(line, separator) for number, line in lines.items()} for separator in "\t;|,"]
    except csv.Error as error:
        raise UnitaxError(f"{path} is no class list: {error}. Give another file with --classes FILE.") from error
    table = max(tables, key=lambda rows: sum(len(cells) > 1 for cells in rows.values()))
    spaced = r"(\d+)\s+(\d+)\s+(\d+)\s+(\D.*)"
    tabular = any(_NUMBER.fullmatch(c) or _color(c) for cells in table.values() if len(cells) > 1 for c in cells)
    if tabular and not all(re.fullmatch(spaced, line.strip()) for line in lines.values()):
        return table
    for form in (
        spaced,
        r"(.*\D)\s+(\d+)\s+(\d+)\s+(\d+)",
        r"(\d+)[\s:=.]+(\D.*)",
        r"(.*\D)[:=]\s*(\d+)",
    ):
        found = {number: re.fullmatch(form, line.strip()) for number, line in lines.items()}
        if all(found.values()):
            return {number: [cell.strip() for cell in cells.groups()] for number, cells in found.items() if cells}
    if len(table) == 1 and len(_columns(next(iter(table.values())))) < 2:  # all names on one line
        return {number + index: [cell] for number, cells in table.items() for index, cell in enumerate(cells)}
    if path.suffix.lower() == ".txt" and len(table) > 1:
        return {number: [line.strip()] for number, line in lines.items()}
    return {number: cells if len(cells) > 1 else [cells[0].rstrip(",;\t")] for number, cells in table.items()}


def _columns(headings: Sequence[str]) -> dict[str, int]:
    folded = [name_key(heading) for heading in headings]
    found = {role: [folded.index(word) for word in words if word in folded] for role, words in _HEADINGS.items()}
    columns = {role: indexes[0] for role, indexes in found.items() if indexes}
    if "id" not in columns and len(found["name"]) > 1 and folded[found["name"][1]] in ("class", "label"):
        columns["id"] = found["name"][1]  # as in "label,name"
    return columns


def _unknown_id_column(
    path: Path, headings: list[str], columns: dict[str, int], rows: list[list[str]]
) -> dict[str, int]:
    """Without a column that is known to hold the ids, one of numbers may be it, and must not be passed over."""
    others = [index for index in range(len(headings)) if index not in columns.values() and "id" not in columns]
    numeric = [i for i in others if rows and all(i < len(row) and _NUMBER.fullmatch(row[i]) for row in rows)]
    if numeric and (len(numeric) > 1 or not _ID_HEADING.search(name_key(headings[numeric[0]]) or "#")):
        names = join_names(f"'{headings[index]}'" for index in numeric)
        raise UnitaxError(f"{path}: cannot tell whether {names} holds the ids. Head that column 'id', or remove it.")
    return {"id": numeric[0]} if numeric else {}


def _columns_by_content(path: Path, rows: dict[int, list[str]], width: int) -> dict[str, int]:
    if short := [number for number, cells in rows.items() if len(cells) < width]:
        raise UnitaxError(
            f"{path}:{short[0]}: this row has fewer cells than others. Start with a heading such as 'id,name'."
        )
    columns = list(zip(*rows.values(), strict=True)) or [()]
    numbers = [i for i, cells in enumerate(columns) if width > 1 and all(map(_NUMBER.fullmatch, cells))]
    colors = [i for i, cells in enumerate(columns) if width > 1 and all(map(_color, cells))]
    names = [index for index in range(width) if index not in numbers + colors]
    roles: Any = {0: (), 1: ("id",), 3: "rgb", 4: ("id", *"rgb")}.get(len(numbers))
    if len(names) != 1 or roles is None or (len(numbers) == 4 and numbers[0] > names[0]):
        raise UnitaxError(f"{path}: cannot tell which column is which. Start with a heading such as 'id,name,r,g,b'.")
    return {"name": names[0], **dict(zip(roles, numbers, strict=True)), **({"color": colors[0]} if colors else {})}


def _listed(cells: dict[str, str], place: str) -> Listed:
    def number(role: str, most: int) -> int:
        found = _NUMBER.fullmatch(cells[role])
        if not found or len(found[1]) > 9 or int(found[1]) > most or re.search(r"[.,]000$", cells[role]):
            raise UnitaxError(f"{place}: {role} must be a whole number from 0 to {most}, but it is '{cells[role]}'.")
        return int(found[1])

    if not cells["name"]:
        raise UnitaxError(f"{place}: the class has no name.")
    color = None
    if cells.keys() >= {*"rgb"} and any(cells[channel] for channel in "rgb"):
        color = (number("r", 255), number("g", 255), number("b", 255))
    elif cells.get("color") and not (color := _color(cells["color"])):
        raise UnitaxError(f"{place}: '{cells['color']}' is no colour. Write it as 128,64,128 or #804080.")
    return Listed(" ".join(cells["name"].split()), number("id", 65535) if "id" in cells else None, color)


def _color(cell: str) -> Color | None:
    if re.fullmatch("#[0-9a-fA-F]{6}|(?!\\d+$)[0-9a-fA-F]{6}", cell):
        red, green, blue = bytes.fromhex(cell[-6:])
    elif found := _TRIPLE.fullmatch(cell):
        red, green, blue = map(int, found.groups())
    else:
        return None
    return (red, green, blue) if max(red, green, blue) < 256 else None
