import pytest

from unitax.core.errors import UnitaxError
from unitax.core.outputs import Outputs, claim_file


def test_own_untouched_output_is_written_again(tmp_path):
    path = tmp_path / "new" / "deep" / "a.txt"
    for text in ("one", "two", "one"):
        Outputs(tmp_path / "new", "predict").write(path, text)
        assert path.read_text() == text


@pytest.mark.parametrize("fate", ["never ours", "edited", "another command's"])
def test_anything_else_takes_force(tmp_path, fate):
    path = tmp_path / "a.txt"
    if fate != "never ours":
        kind = "export" if fate == "another command's" else "predict"
        claim_file(path, kind).write(path, "kept" if kind == "export" else "first")
    path.write_text("kept")
    with pytest.raises(UnitaxError, match=r"a\.txt.*--force"):
        Outputs(tmp_path, "predict").write(path, "new")
    assert path.read_text() == "kept"
    claim_file(path, "predict", force=True).write(path, "new")
    assert path.read_text() == "new"


def test_a_failed_write_keeps_the_earlier_output_as_our_own(tmp_path):
    path = tmp_path / "a.txt"
    claim_file(path, "export").write(path, "first")
    with pytest.raises(ZeroDivisionError), claim_file(path, "export").replacing(path) as temporary:
        temporary.write_text("half")
        raise ZeroDivisionError
    assert path.read_text() == "first"
    assert Outputs(tmp_path, "export").is_own(path)


def test_not_even_force_replaces_a_folder(tmp_path):
    (tmp_path / "a").mkdir()
    with pytest.raises(UnitaxError, match="is a folder"):
        claim_file(tmp_path / "a", "export", force=True)
