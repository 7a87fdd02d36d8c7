import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

import unitax
from unitax.core.errors import UnitaxError
from unitax.core.files import replacing, write_file
from unitax.core.names import name_key, printable
from unitax.core.yamlfile import MAX_BYTES, inline_yaml, parse_yaml, read_yaml

LAYERS = [
    "core",
    "taxonomy",
    "data",
    "ops",
    "models",
    "runs",
    "inference",
    "evaluation",
    "report",
    "training",
    "drafting",
    "discovery",
    "demo",
    "api",
    "cli",
]


def test_each_package_imports_only_from_those_above_it():
    package = Path(unitax.__file__).parent
    assert {path.parent.name for path in package.glob("*/__init__.py")} == set(LAYERS) - {"api"}
    for path in [*package.glob("*/**/*.py"), package / "api.py"]:
        layer = path.relative_to(package).with_suffix("").parts[0]
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and (found := re.match(r"unitax\.(\w+)", node.module or "")):
                assert LAYERS.index(found[1]) <= LAYERS.index(layer), f"{path} imports {node.module}"


@pytest.mark.slow
def test_light_commands_import_no_torch(seven_root, seven_run, tmp_path):
    masks = seven_root / "kitti/training/semantic"
    commands = [
        ["--help"],
        ["compile-taxonomy", "all", "--out", str(tmp_path)],
        ["leaderboard", str(seven_run), "--out", str(tmp_path / "board.html")],
        ["evaluate", "--predictions", str(masks), "--datasets", "kitti", "--data-root", str(seven_root)],
    ]
    script = f"""
import sys
from unitax.cli.main import app
for command in {commands}:
    app(command, standalone_mode=False)
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_names_match_across_case_and_separators():
    assert (
        name_key("Traffic Light")
        == name_key("traffic-light")
        == name_key(" TRAFFIC_light ")
        != name_key("trafficlight")
    )


def test_control_characters_are_spelt_out():
    assert printable("a\x1b[31m\nb é") == "a\\x1b[31m\\nb é"


def test_scalars_stay_text_and_know_their_line():
    table = parse_yaml("no: on\n\n1: [007, 1e3]\nnull:\n", "f")
    assert table == {"no": "on", "1": ["007", "1e3"], "null": None}
    assert table["1"][1].where == "f:3"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_yaml_reads_as_editors_save_it(tmp_path, encoding):
    (tmp_path / "f.yaml").write_bytes("---\r\nstraße: 1  \r\n".encode(encoding))
    assert read_yaml(tmp_path / "f.yaml") == {"straße": "1"}


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}, *a{i - 1}]\n" for i in range(1, 40))
BAD = {
    "duplicate key": b"a: 1\nb: 2\na: 3",
    "nested deeper": b"a: " + b"[" * 200,
    "more than the limit": BOMB.encode(),
    "over the limit": b"#" * (MAX_BYTES + 1),
    "not valid YAML": b"a:\n\tb: 1",
    "UTF-8": "a: straße".encode("cp1252"),
    "it is empty": b"",
    "second YAML document": b"a: 1\n---\nb: 2",
}


@pytest.mark.parametrize("cause", BAD)
def test_bad_yaml_is_refused_with_its_cause(tmp_path, cause):
    (tmp_path / "f.yaml").write_bytes(BAD[cause])
    with pytest.raises(UnitaxError, match=f"f.yaml.*{cause}"):
        read_yaml(tmp_path / "f.yaml")


@pytest.mark.parametrize("name", ["no", "1", "null", "a: b", "a, b", "# c", "[x]", "it's", "a\nb", "*a", "~", 'q"\\'])
def test_any_name_survives_being_written(name):
    assert parse_yaml(f"{inline_yaml(name)}: {inline_yaml([name, {'k': name}])}", "f") == {name: [name, {"k": name}]}


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    write_file(tmp_path / "f", "old")
    with pytest.raises(UnitaxError, match="No space"), replacing(tmp_path / "f") as temporary:
        temporary.write_text("ha")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]
