"""What unitax writes, it can read again."""

import random
from io import BytesIO

import networkx
import pytest

from unitax import UnitaxError
from unitax.core import yamlfile
from unitax.core.names import name_key
from unitax.core.yamlfile import dump_yaml, inline_yaml, parse_yaml, read_yaml
from unitax.taxonomy.compiler import partition
from unitax.taxonomy.graph import LabelGraph
from unitax.taxonomy.resolve import resolve
from unitax.taxonomy.source import Entry, Meaning, Source, Term, concept_named, own_concepts, read_source

PIECES = [
    *"a,/:#-_ '\"\\[]{}&*!|>%@`?=~.1\t\n\r\x00\x01\x1b\x7f\x85\xa0\u2028\ufeff\uffffßİǰ車🚗",
    *["sofa, couch", "a/b", "a or b", "<<", "null", "no", "1e3", "---", ": ", " #", "e\u0301", "word " * 40],
    *["ignore", "rest", "other", "rest_class", "part_of"],
]


def random_names(rng, count):
    names = ("".join(rng.choices(PIECES, k=rng.choice([1, 1, 2, 5]))) for _ in range(count))
    return list({name_key(name): name for name in names if name_key(name)}.values())


def compiled(source):
    return partition([held for dataset in resolve(source).values() for held in dataset.values()])


def stored(source, folder):
    (folder / "taxonomy.yaml").write_text(dump_yaml(source.to_data()), "utf-8")
    return read_source(folder / "taxonomy.yaml")


@pytest.mark.parametrize("seed", range(15))
def test_any_class_names_are_their_own_concepts_and_survive_storing(tmp_path, seed):
    names = random_names(random.Random(seed), 80)
    source = own_concepts("mine", [(name, True) for name in names])
    assert stored(source, tmp_path) == source
    assert list(compiled(source).datasets["mine"]) == names and len(compiled(source).classes) == len(names)
    graph = networkx.read_graphml(BytesIO(LabelGraph(compiled(source)).to_graphml()))
    assert graph.number_of_edges() == len(names)
    for name in names:
        assert parse_yaml(f"k: {inline_yaml([name, {name: name}])}") == {"k": [name, {name: name}]}


@pytest.mark.parametrize("seed", range(15))
def test_any_names_survive_as_declared_concepts_parts_and_references(tmp_path, seed):
    rng = random.Random(seed)
    names = random_names(rng, 60)
    concepts = {concept_named(name): name for name in random_names(rng, 30)}
    parts = {name_key(name): Meaning(name, (Term(rng.choice([*concepts]), part=True),)) for name in names}
    references = {name_key(name): Meaning(name, (Term(f"a/{name}"),)) for name in names}
    source = Source(concepts, {"a": Entry("a", parts), "b": Entry("b", references), "c": Entry("c", {}, "b")})
    assert stored(source, tmp_path) == source


def test_a_name_with_a_comma_opens_as_the_first_release_stored_it_and_can_be_built_on(tmp_path):
    (tmp_path / "old.yaml").write_text("format: 1\ndatasets:\n  room: {'sofa, couch': 'sofa,_couch', wall: wall}\n")
    (tmp_path / "new.yaml").write_text("extends: old.yaml\ndatasets:\n hall:\n  seat: Sofa, couch")
    assert compiled(read_source(tmp_path / "new.yaml")).datasets["hall"] == {"seat": ("sofa,_couch",)}


def test_a_stored_file_may_be_larger_than_a_written_one_but_its_aliases_may_not(tmp_path, monkeypatch):
    monkeypatch.setattr(yamlfile, "MAX_BYTES", 1000)
    monkeypatch.setattr(yamlfile, "MAX_VALUES", 100)
    data, path = {"only": [f"drive/{number}" for number in range(500)]}, tmp_path / "card.yaml"
    path.write_text(dump_yaml(data))
    assert read_yaml(path, stored=True) == data
    with pytest.raises(UnitaxError, match="over the limit"):
        read_yaml(path)
    path.write_text(f"a: &a {'x' * 2000}\nb: [*a, *a]")
    with pytest.raises(UnitaxError, match="aliases"):
        read_yaml(path, stored=True)


def test_aliases_count_towards_the_size_and_the_depth():
    with pytest.raises(UnitaxError, match="f:2: with its aliases written out"):
        parse_yaml(f"a: &a {'x' * 100_000}\nb: [{'*a, ' * 1000}]", "f")
    chain = "a0: &a0 x\n" + "".join(f"a{level}: &a{level} [*a{level - 1}]\n" for level in range(1, 1000))
    with pytest.raises(UnitaxError, match="f:33: nested deeper"):
        parse_yaml(chain, "f")
    shared = parse_yaml(f"deep: {'[' * 30}{']' * 30}\na: &a {{x: 1, y: 2}}\nb: [[[{{<<: *a, y: 3}}]]]")
    assert shared["b"] == [[[{"x": "1", "y": "3"}]]]
