"""Reading taxonomy files: their syntax and `extends`, but not yet what the references mean."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from unitax.core.errors import UnitaxError, raise_all, require_format
from unitax.core.files import locate
from unitax.core.names import name_key, suggestion
from unitax.core.yamlfile import Table, Text, read_yaml, where

FORMAT = 1
OTHER = "other"
_SUFFIX = "_class"  # sets a concept apart from a word that is taken
Label = tuple[str, str]  # the folded names of a dataset and of one of its classes


@dataclass(frozen=True)
class Term:
    """A concept or, with a slash, another class. With `part`, a new concept that is cut out of it."""

    name: str
    part: bool = False
    where: str = field(default="", compare=False)

    @property
    def label(self) -> Label | None:
        dataset, slash, name = self.name.partition("/")
        return (name_key(dataset), name_key(name)) if slash else None


@dataclass(frozen=True)
class Meaning:
    """What one class of one dataset is said to hold."""

    name: str
    terms: tuple[Term, ...] | Literal["ignore", "rest"]
    where: str = field(default="", compare=False)

    def to_data(self) -> Any:
        if isinstance(self.terms, str):
            return self.terms
        terms = [{"part_of": term.name} if term.part else term.name for term in self.terms]
        return terms[0] if len(terms) == 1 else terms


@dataclass(frozen=True)
class Entry:
    """One dataset: labelled `like` another one, if given, except for its own `meanings`."""

    name: str
    meanings: dict[str, Meaning]
    like: str | None = None
    where: str = field(default="", compare=False)


@dataclass(frozen=True)
class Source:
    """A taxonomy file with everything that it extends. All keys are folded names."""

    concepts: dict[str, str]
    entries: dict[str, Entry]
    path: Path | None = field(default=None, compare=False)

    def meanings(self, dataset: str) -> dict[str, Meaning]:
        """A dataset's classes, with those of the dataset that it is like as references."""
        chain = [self.entries[dataset]]
        while (like := chain[-1].like) is not None:
            if name_key(like) not in self.entries:
                names = (entry.name for entry in self.entries.values())
                raise UnitaxError(f"{chain[-1].where}: unknown dataset '{like}'. {suggestion(like, names)}")
            if any(name_key(like) == name_key(entry.name) for entry in chain):
                cycle = " -> ".join([*(entry.name for entry in chain), like])
                raise UnitaxError(
                    f"{chain[-1].where}: a cycle of references: {cycle}. List the classes of one of them."
                )
            chain.append(self.entries[name_key(like)])
        own = chain[0]
        inherited = {
            key: Meaning(meaning.name, (Term(f"{own.like}/{meaning.name}", where=own.where),), own.where)
            for entry in reversed(chain[1:])
            for key, meaning in entry.meanings.items()
        }
        return inherited | own.meanings

    def to_data(self) -> dict[str, Any]:
        """The content of one file that says the same and extends nothing."""
        datasets = {
            entry.name: entry.like
            if entry.like and not entry.meanings
            else {meaning.name: meaning.to_data() for meaning in self.meanings(key).values()}
            for key, entry in self.entries.items()
        }
        return {"format": FORMAT, **({"concepts": self.concepts} if self.concepts else {}), "datasets": datasets}


def read_source(name: str | Path, stored: bool = False) -> Source:
    """The taxonomy with this bundled name or path. For `stored`, see `read_yaml`."""
    path = locate(name, "taxonomies")
    files = {path.resolve(): read_yaml(path, stored)}
    while (base := (top := next(reversed(files.values()))).get("extends")) is not None:
        if not isinstance(base, Text):
            raise UnitaxError(f"{where(base)}: 'extends' takes one bundled name or path.")
        try:
            parent = locate(str(base), "taxonomies", Path(top.where.rpartition(":")[0]).parent)
        except UnitaxError as error:
            raise UnitaxError(f"{base.where}: {error}") from None
        if parent.resolve() in files:
            raise UnitaxError(f"{base.where}: a cycle: {parent} ends up extending itself. Remove one 'extends'.")
        files[parent.resolve()] = read_yaml(parent)
    source = Source({}, {}, path)
    for table in reversed(files.values()):
        _extend(source, table)
    if not source.entries:
        raise UnitaxError(f"{path}:1: there are no datasets. Add 'datasets:' with each one's classes under it.")
    _refuse_unbracketed_lists(source)
    return source


def own_concepts(dataset: str, classes: Iterable[tuple[str, bool]]) -> Source:
    """A taxonomy for one dataset alone, from its (name, scored) classes: each scored class is its own concept."""
    meanings, taken = {}, set()
    for name, scored in classes:
        concept = concept_named(name)
        if scored:
            while concept in taken:  # as for 'a/b' beside 'a or b'
                concept += _SUFFIX
            taken.add(concept)
        meanings[name_key(name)] = Meaning(name, (Term(concept),) if scored else "ignore")
    return Source({}, {name_key(dataset): Entry(dataset, meanings)})


def concept_named(name: str) -> str:
    """A class's name as a concept's, clear of the slash and the words that have a meaning of their own."""
    concept = name_key(name.replace("/", " or "))
    return concept + _SUFFIX if concept in ("ignore", "rest", OTHER) else concept


def _extend(source: Source, table: Table) -> None:
    known = ("extends", "concepts", "datasets", "format")
    for key in table:
        if key not in known:
            raise UnitaxError(f"{key.where}: unknown key '{key}'. {suggestion(key, known)}")
    require_format(table.get("format", FORMAT), FORMAT, table.where)
    for key, (name, description) in _by_name(table.get("concepts"), "concept: what it covers").items():
        if "/" in name or key in ("ignore", "rest"):
            raise UnitaxError(f"{name.where}: a concept cannot hold '/' or be called 'ignore' or 'rest'. Rename it.")
        if not isinstance(description, str | None):
            raise UnitaxError(f"{name.where}: the description of '{name}' must be text. Quote it.")
        source.concepts[key] = str(description or "")
    for key, (name, body) in _by_name(table.get("datasets"), "dataset: its classes").items():
        if "/" in name or "," in name:
            raise UnitaxError(f"{name.where}: a dataset's name cannot hold '/' or ','. Rename '{name}'.")
        if isinstance(body, Text):
            source.entries[key] = Entry(str(name), {}, str(body), name.where)
            continue
        if not body:
            raise UnitaxError(f"{name.where}: '{name}' has no classes. Indent lines of 'class: meaning' under it.")
        meanings = {label: _meaning(*item) for label, item in _by_name(body, "class: meaning").items()}
        base = source.entries.get(key, Entry(str(name), {}))
        for label in meanings.keys() & base.meanings.keys():  # the first spelling of a name stays
            meanings[label] = replace(meanings[label], name=base.meanings[label].name)
        source.entries[key] = Entry(base.name, base.meanings | meanings, base.like, name.where)


def _refuse_unbracketed_lists(source: Source) -> None:
    """'x: car, van' is a slip, unless such a concept is declared or is spelt just as `own_concepts` spells it."""
    with_comma = [
        (meaning, term)
        for entry in source.entries.values()
        for meaning in entry.meanings.values()
        for term in (() if isinstance(meaning.terms, str) else meaning.terms)
        if "," in term.name and term.label is None
    ]
    meant = set(source.concepts)
    for meaning, term in with_comma:
        if re.fullmatch(f"{re.escape(concept_named(meaning.name))}({_SUFFIX})*", term.name):
            meant.add(name_key(term.name))
    raise_all(
        [
            f"{term.where}: '{term.name}' holds a comma. Several concepts go in brackets: [{term.name}]."
            for _, term in with_comma
            if name_key(term.name) not in meant
        ]
    )


def _by_name(table: Any, form: str) -> dict[str, tuple[Text, Any]]:
    if not isinstance(table, Table | None):
        raise UnitaxError(f"{where(table)}: expected lines of '{form}', with no dashes before them.")
    items: dict[str, tuple[Text, Any]] = {}
    for name, value in (table or {}).items():
        if not name_key(name):
            raise UnitaxError(f"{name.where}: a name is empty. Write '{form}'.")
        if name_key(name) in items:
            first = items[name_key(name)][0]
            raise UnitaxError(f"{name.where}: duplicate key '{name}': it matches '{first}' at {first.where}. Keep one.")
        items[name_key(name)] = (name, value)
    return items


def _meaning(name: Text, value: Any) -> Meaning:
    items = value if isinstance(value, list) else [value]
    if not items or not all(items):
        raise UnitaxError(f"{name.where}: '{name}' has no meaning. Give concepts, dataset/class, 'rest' or 'ignore'.")
    words = [name_key(item) for item in items if isinstance(item, str) and name_key(item) in ("ignore", "rest")]
    if words and len(items) > 1:
        raise UnitaxError(f"{name.where}: '{words[0]}' cannot be part of a list. Write it alone.")
    if words:
        return Meaning(str(name), "rest" if words[0] == "rest" else "ignore", name.where)
    return Meaning(str(name), tuple(_term(item) for item in items), name.where)


def _term(item: Any) -> Term:
    if isinstance(item, Text):
        return Term(str(item), where=item.where)
    if isinstance(item, Table):
        for key in item:
            if name_key(key) != "part_of":
                raise UnitaxError(f"{key.where}: unknown key '{key}'. {suggestion(key, ['part_of'])}")
        whole = next(iter(item.values()))
        if isinstance(whole, Text) and whole:
            return Term(str(whole), part=True, where=whole.where)
    raise UnitaxError(f"{where(item)}: a term is a concept, dataset/class, or {{part_of: one of those}}.")
