"""Validated records, with pydantic's complaints turned into messages that name the line."""

from collections.abc import Iterator
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from unitax.core.errors import raise_all
from unitax.core.names import suggestion
from unitax.core.yamlfile import where


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, str_strip_whitespace=True)


R = TypeVar("R", bound=Record)


def validate(schema: type[R], data: Any, origin: object) -> R:
    """`data` as a record. `origin` stands in for the place of values that do not know their line."""
    try:
        return schema.model_validate(data)
    except ValidationError as failure:
        faults: dict[tuple[str, str], str] = {}
        for error in sorted(failure.errors(), key=lambda error: error["type"] != "extra_forbidden"):
            if error["type"] == "too_short" and len(error["input"]) >= error["ctx"]["min_length"]:
                continue  # pydantic counts only the valid items, and the others have their own complaints
            place, path = _trace(data, error["loc"], origin)
            if error["type"] == "extra_forbidden":
                key = str(error["loc"][-1])
                text = f"unknown key '{key}'. {suggestion(key, _keys_at(schema, error['loc'][:-1]))}"
            elif error["type"] == "missing" and isinstance(error["loc"][-1], str):
                text = f"'{error['loc'][-1]}' is missing" + (f" in {path}." if path else ".")
            elif error["type"] == "value_error":
                text = str(error["ctx"]["error"])
            else:
                text = f"{path}: {error['msg']}, but it is {str(error['input'])[:60]!r}."
            faults.setdefault((place, path), f"{place}: {text}")
        raise_all(list(faults.values()))
        raise


def _trace(data: Any, steps: tuple[int | str, ...], origin: object) -> tuple[str, str]:
    """The line and the dotted name of the deepest value that `steps` reach."""
    place, path = where(data, origin), []
    for step in steps:
        if isinstance(data, dict) and step in data:
            place = where(next(key for key in data if key == step), place)
        elif not (isinstance(data, list) and isinstance(step, int) and step < len(data)):
            break
        data = data[step]
        place = place if isinstance(data, dict | list) and isinstance(step, str) else where(data, place)
        path.append(str(step))
    return place, ".".join(path)


def _keys_at(schema: type[Record], steps: tuple[int | str, ...]) -> list[str]:
    for step in steps:
        if step in schema.model_fields:
            schema = next(_records_in(schema.model_fields[str(step)].annotation), schema)
    return list(schema.model_fields)


def _records_in(annotation: Any) -> Iterator[type[Record]]:
    if isinstance(annotation, type) and issubclass(annotation, Record):
        yield annotation
    for argument in get_args(annotation):
        yield from _records_in(argument)
