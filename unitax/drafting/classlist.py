"""Class names, from the lists that labelling tools export.

A list is in one of five formats: JSON or YAML, CVAT's label map, a table with a heading, lines that all have one of the
`_LINE_FORMS`, or bare names. A file that fits a format only in part is refused, since a lost line shifts every name.
"""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from unitax.core.errors import UnitaxError
from unitax.core.files import read_json, read_text
from unitax.core.names import join_names, name_key
from unitax.core.yamlfile import read_yaml
from unitax.data.colors import Color

_LOADERS = {".json": read_json, ".yaml": read_yaml, ".yml": read_yaml}
_NAME_HEADINGS = ["name", "class_name", "classname", "label_name", "class_names", "class", "label", "category"]
_HEADINGS = {
    "name": [*_NAME_HEADINGS, "classes", "labels", "title"],
    "id": ["id", "pixel_value", "value", "index", "idx", "class_id", "label_id", "category_id", "class_index"],
    "r": ["r", "red"],
    "g": ["g", "green"],
    "b": ["b", "blue"],
    "color": ["color", "colour", "rgb", "hex", "color_rgb", "colour_rgb", "hex_color"],
}
_ID_HEADING = re.compile(r"id$|idx|index|value|pixel|gr[ae]y|code|^(nr|no|num|number|#)\.?$")
_NUMBER = re.compile(r"\+?(-?\d+)([.,]0+)?")
_TRIPLE = r"[(\[]?\s*\d+[\s,;]+\d+[\s,;]+\d+\s*[)\]]?"
_COMMENT = re.compile(r'"?(#+( |$)|##|sep=.\W*$)')
_LABEL_MAP = re.compile(r"(?P<name>.+?):\s*(?P<color>\d+\s*,\s*\d+\s*,\s*\d+)?\s*:[^:]*:[^:]*")
_LINE_FORMS = ["id name color", "id color name", "name id color", "name color", "color name", "id name", "name id"]
_LONGEST_LINE = 100_000

Lines = dict[int, str]  # by line number


@dataclass(frozen=True)
class Listed:
    name: str
    id: int | None = None  # without one, the place in the list counts
    color: Color | None = None


def read_class_list(path: Path) -> list[Listed]:
    """The classes, by id where they have one. Negative ids, which tools give to void, are left out."""
    load = _LOADERS.get(path.suffix.lower())
    classes = _structured(path, load(path)) if load else _text(path)
    if classes and classes[0] == Listed("__ignore__"):  # LabelMe's id -1
        del classes[0]
    classes = [listed for listed in classes if (listed.id or 0) >= 0]
    if not classes:
        raise UnitaxError(f"{path} lists no classes. Give another file with --classes FILE.")
    names: dict[int, str] = {}
    for listed in classes:
        if listed.id is not None and names.setdefault(listed.id, listed.name) != listed.name:
            raise UnitaxError(f"{path}: both '{names[listed.id]}' and '{listed.name}' have the id {listed.id}.")
    if names and any(listed.id is None for listed in classes):
        raise UnitaxError(f"{path}: only some classes have an id. Give one to all of them.")
    return sorted(dict.fromkeys(classes), key=lambda listed: listed.id or 0) if names else classes


def _structured(path: Path, data: Any) -> list[Listed]:
    """A list of names or of objects, or a mapping from ids to names or from names to ids or colours."""
    if isinstance(data, dict):
        keys = ("id2label", "label2id", "classes", "labels", "categories", "names")
        data = next((data[key] for key in keys if key in data), data)
    if isinstance(data, dict):
        data = [_entry(str(key), value, all(_NUMBER.fullmatch(k.strip()) for k in data)) for key, value in data.items()]
    if not isinstance(data, list):
        raise UnitaxError(f'{path} is no class list. Expected JSON like {{"0": "road", "1": "car"}}.')
    classes = []
    for number, item in enumerate(data, 1):
        fields = item if isinstance(item, dict) else {"name": item}
        fields = {key: value for key, value in fields.items() if value is not None}
        cells = {role: [*fields.values()][index] for role, index in _columns([*fields]).items()}
        if not isinstance(cells.get("name"), str | int):
            raise UnitaxError(f"{path}: entry {number} has no name. Give another file with --classes FILE.")
        texts = {role: ",".join(map(str, c)) if isinstance(c, list) else str(c).strip() for role, c in cells.items()}
        classes.append(_listed(texts, f"{path}: entry {number}"))
    return classes


def _entry(key: str, value: Any, by_id: bool) -> dict[str, Any]:
    if isinstance(value, dict):
        return {"id" if by_id else "name": key} | value
    if by_id:
        return {"id": key, "name": value}
    return {"name": key, "color" if isinstance(value, list) or str(value).startswith("#") else "id": value}


def _text(path: Path) -> list[Listed]:
    text = read_text(path)
    if "\0" in text:
        raise UnitaxError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').")
    lines = {number: line.strip(" \xa0") for number, line in enumerate(text.splitlines(), 1)}
    lines = {number: line for number, line in lines.items() if line.strip(' \t,;"\xa0') and not _COMMENT.match(line)}
    if any(len(line) > _LONGEST_LINE for line in lines.values()):
        raise UnitaxError(f"{path} has lines too long for a class list. Give another file with --classes FILE.")
    for read in (_label_map, _headed_table, _uniform_lines):
        if lines and (classes := read(path, lines)) is not None:
            return classes
    return _bare_names(path, lines)


def _label_map(path: Path, lines: Lines) -> list[Listed] | None:
    """CVAT's `road:128,64,128::`."""
    found = {number: _LABEL_MAP.fullmatch(line.strip()) for number, line in lines.items() if len(line) < 1000}
    if not any(found.values()) and not any(line.endswith("::") for line in lines.values()):
        return None
    if broken := [number for number in lines if not found.get(number)]:
        raise UnitaxError(f"{path}:{broken[0]}: expected CVAT's 'name:r,g,b::'.")
    return [_listed(cells.groupdict(""), f"{path}:{number}") for number, cells in found.items() if cells]


def _headed_table(path: Path, lines: Lines) -> list[Listed] | None:
    """Columns under a heading such as `id,name,color`, which title rows may precede."""
    tables = [{number: _cells(line, separator) for number, line in lines.items()} for separator in "\t;|,"]
    table = max(tables, key=lambda rows: sum(len(cells) > 1 for cells in rows.values()))
    for start, heading in table.items():
        columns, first = _columns(heading), start == next(iter(table))
        if first and "id" in columns and len(columns) == len(heading) and "name" not in columns:
            raise UnitaxError(f"{path}:{start}: there is no column of names. Add one, headed 'name'.")
        lone = first and (path.suffix.lower() != ".txt" or (len(heading) > 1 and len(table) > 1))
        if "name" in columns and (len(columns) > 1 or lone) and not any(map(_NUMBER.fullmatch, heading)):
            break
    else:
        return None
    rows = {number: cells for number, cells in table.items() if number > start and cells != heading}
    if wide := [number for number, cells in rows.items() if len(cells) > len(heading)]:
        raise UnitaxError(
            f"{path}:{wide[0]}: this row has more cells than the heading. Quote names that hold a separator."
        )
    rows = {number: cells + [""] * (len(heading) - len(cells)) for number, cells in rows.items()}
    others = [index for index in range(len(heading)) if index not in columns.values()]
    numeric = [index for index in others if rows and all(_NUMBER.fullmatch(row[index]) for row in rows.values())]
    if numeric and "id" not in columns:  # it may hold the ids, and must not be passed over
        if len(numeric) > 1 or not _ID_HEADING.search(name_key(heading[numeric[0]]) or "#"):
            names = join_names(f"'{heading[index]}'" for index in numeric)
            raise UnitaxError(
                f"{path}: cannot tell whether {names} holds the ids. Head that column 'id', or remove it."
            )
        columns["id"] = numeric[0]
    return [_listed({role: row[i] for role, i in columns.items()}, f"{path}:{number}") for number, row in rows.items()]


def _uniform_lines(path: Path, lines: Lines) -> list[Listed] | None:
    """Lines such as `0: road` or `128 64 128 road`, all of one form."""
    lines = {number: line.strip().rstrip(",;") for number, line in lines.items()}
    nearest: list[int] = []
    for form in _LINE_FORMS:
        for separator in "\t;|,:=. ":
            if separator in ". " and form.startswith("name id"):  # 'zone 1' and 'v.2' are names
                continue
            pattern = _line_pattern(form, separator)
            found = {
                n: f.groupdict() for n, line in lines.items() if len(line) < 1000 and (f := pattern.fullmatch(line))
            }
            if (form, separator) == ("id name", " ") and not _numbers_are_ids(path, found, len(found) == len(lines)):
                continue
            if len(found) == len(lines):
                return [_listed(cells, f"{path}:{number}") for number, cells in found.items()]
            nearest = max(nearest, list(found), key=len)
    if len(nearest) >= len(lines) / 2:
        odd = next(number for number in lines if number not in nearest)
        raise UnitaxError(
            f"{path}:{odd}: this line is not like line {nearest[0]}, '{lines[nearest[0]]}'. "
            "Write it alike, or start with a heading such as 'id,name'."
        )
    return None


def _line_pattern(form: str, separator: str) -> re.Pattern[str]:
    mark = re.escape(separator)
    plain = "." if separator in ". " else f"[^{mark}]"
    parts = {
        "id": r'"?(?P<id>[+-]?\d+(?:\.0+)?)"?',
        "color": rf'"?(?P<color>#[0-9a-fA-F]{{6}}|{_TRIPLE})"?',
        "name": rf'(?P<name>".+"|(?![\d\s,;.]*$){plain}*?[^\W\d]{plain}*?)',
    }
    between = {" ": r"\s+", ".": r"[.)]\s+", "\t": r" *\t\s*"}.get(separator, rf"\s*{mark}\s*")
    if separator == " " and "color" in form:  # as in '0 road: 128, 64, 128'
        between = r":?\s+"
    return re.compile(between.join(parts[role] for role in form.split()))


def _numbers_are_ids(path: Path, found: dict[int, dict[str, str]], everywhere: bool) -> bool:
    """`0 road` starts with an id, but `2 wheeler` is a name."""
    numbers = {float(cells["id"]) for cells in found.values()}
    names = {cells["name"] for cells in found.values()}
    if any(name[0] in ",;|" or name.startswith(": ") for name in names):
        return False
    if 0 in numbers and len(names) > 1:
        return True
    if not everywhere or len(names) < len(found):
        return False
    if 1 not in numbers:
        number, cells = next(iter(found.items()))
        raise UnitaxError(
            f"{path}:{number}: cannot tell whether {cells['id']} is an id or part of the name. "
            f"Write '{cells['id']}: {cells['name']}' for an id, or put the whole name in double quotes."
        )
    return True


def _bare_names(path: Path, lines: Lines) -> list[Listed]:
    """One name on each line, or all on one."""
    classes = []
    for number, line in lines.items():
        cells = max((_cells(line, separator) for separator in ",;\t|"), key=len)
        if re.match(r"#(?!\d)", line):
            raise UnitaxError(
                f"{path}:{number}: cannot tell whether '{line}' is a comment or a name. "
                "Put a space after the # of a comment, or a name in double quotes."
            )
        if len(cells) > 1 and (len(lines) > 1 or any(map(_NUMBER.fullmatch, cells))):
            if path.suffix.lower() != ".txt" or any(map(_NUMBER.fullmatch, cells)):
                raise UnitaxError(
                    f"{path}:{number}: cannot tell which column is which. Start with a heading such as 'id,name,r,g,b'."
                )
            cells = [line]
        classes += [_listed({"name": cell.rstrip(",;\t")}, f"{path}:{number}") for cell in cells]
    if classes and path.suffix.lower() != ".txt" and all(_NUMBER.fullmatch(listed.name) for listed in classes):
        raise UnitaxError(f"{path} has numbers and no names. Add a column of names.")
    return classes


def _cells(line: str, separator: str) -> list[str]:
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    while len(cells) > 1 and not cells[-1]:
        cells.pop()
    return cells


def _columns(headings: Sequence[str]) -> dict[str, int]:
    folded = [name_key(heading) for heading in headings]
    found = {role: [folded.index(word) for word in words if word in folded] for role, words in _HEADINGS.items()}
    columns = {role: indexes[0] for role, indexes in found.items() if indexes}
    if "id" not in columns and len(found["name"]) > 1 and folded[found["name"][1]] in ("class", "label"):
        columns["id"] = found["name"][1]  # as in "label,name"
    return columns


def _listed(cells: dict[str, str], place: str) -> Listed:
    def number(role: str, most: int) -> int:
        found = _NUMBER.fullmatch(cells[role])
        fits = found and len(found[1]) < 10 and int(found[1]) <= most and (role == "id" or int(found[1]) >= 0)
        if not found or not fits or re.search(r"[.,]000$", cells[role]):
            raise UnitaxError(f"{place}: {role} must be a whole number from 0 to {most}, but it is '{cells[role]}'.")
        return int(found[1])

    name = " ".join(re.sub(r'^"(.*)"$', r"\1", cells["name"].strip()).split())
    if not name:
        raise UnitaxError(f"{place}: the class has no name.")
    color = None
    if cells.keys() >= {*"rgb"} and any(cells[channel] for channel in "rgb"):
        color = (number("r", 255), number("g", 255), number("b", 255))
    elif cells.get("color") and not (color := _color(cells["color"])):
        raise UnitaxError(f"{place}: '{cells['color']}' is no colour. Write it as 128,64,128 or #804080.")
    return Listed(name, number("id", 65535) if "id" in cells else None, color)


def _color(cell: str) -> Color | None:
    if re.fullmatch(r"#[0-9a-fA-F]{6}|(?!\d+$)[0-9a-fA-F]{6}|000000", cell):
        red, green, blue = bytes.fromhex(cell[-6:])
    elif len(cell) < 40 and re.fullmatch(_TRIPLE, cell):
        red, green, blue = map(int, re.findall(r"\d+", cell))
    else:
        return None
    return (red, green, blue) if max(red, green, blue) < 256 else None
