import pytest

from tests.drafting.yard import LISTS, NAMES, WITH_COLORS, WITH_IDS, names_by_id, write_yard
from unitax import UnitaxError
from unitax.drafting.classlist import Listed, read_class_list

MORE_LISTS = [
    ("c.txt", "# ours\n0 background\n1 traffic sign\n2 Straße\n-1 nothing", WITH_IDS),
    ("c.txt", "background=0\ntraffic sign = 1\nStraße=2", WITH_IDS),
    ("c.txt", "0. background\n1. traffic sign\n2. Straße", WITH_IDS),
    ("c.csv", '"background","0"\n"traffic sign","1"\n"Straße","2"', WITH_IDS),
    ("c.txt", "background: (0, 0, 0)\ntraffic sign: (128, 0, 0)\nStraße: (0, 128, 64)", WITH_COLORS),
    ("c.json", '{"background": [0, 0, 0], "traffic sign": "#800000", "Straße": [0, 128, 64]}', WITH_COLORS),
    ("dataset.json", '{"labels": {"background": 0, "traffic sign": 1, "Straße": 2}}', WITH_IDS),
]


@pytest.mark.parametrize(("name", "text", "expected"), LISTS + MORE_LISTS)
def test_class_lists_read_alike_clean_and_from_windows(tmp_path, name, text, expected):
    for content in (text.encode(), text.replace("\n", "\r\n\r\n").encode("utf-8-sig")):
        (tmp_path / name).write_bytes(content)
        assert read_class_list(tmp_path / name) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,name\n0,Straße".encode("cp1252"), "not UTF-8"),
        ("id,name\n0,a".encode("utf-16"), "not UTF-8"),
        (b"id,name\n0,a\nx,b", ":3: id must be a whole number"),
        (b"id,name\n0,a\n0,b", "both 'a' and 'b'"),
        (b"id,name\n0,car, van", ":2: this row has more cells"),
        (b"0,a,b\n1,c,d", "cannot tell which column"),
        (b"\n\n", "lists no classes"),
        (b"id,name", "lists no classes"),
        (b"id,name\n#DIV/0!,a\n1,b", ":2: id must be a whole number"),
        (b"Pixel Value\n0\n1", "no column of names"),
        (b"name,count\na,30\nb,7", "whether 'count' holds the ids"),
        (b"0,a\n1,b\nc", ":3: this line is not like line 1"),
        (b"Ours\n0 a\n1 b", ":1: this line is not like line 2"),
        (b"0,\n1,", "numbers and no names"),
        (b"#ours\na\nb", "a comment or a name"),
        (b"2 door car\n4 wheeler", "whether 2 is an id or part of the name"),
        (b"a:0;0;0::", "expected CVAT"),
    ],
)
def test_an_unclear_list_gets_its_cause(tmp_path, content, message):
    (tmp_path / "c.csv").write_bytes(content)
    with pytest.raises(UnitaxError, match=message):
        read_class_list(tmp_path / "c.csv")


@pytest.mark.parametrize(
    "names",
    [
        ["ok", "#1 defect", "#2 defect", "rust"],
        ["2 wheeler", "3 wheeler"],
        ["background", "2 wheeler", "3 wheeler", "4 wheeler"],
        ["1 lane", "2 lanes", "3 lanes"],
        ["zone 1", "zone 2", "v.3"],
        ["wall", "sofa, couch", "no", "裂缝"],
        ["facade", "decade", "7up", "12"],
    ],
)
def test_names_that_look_like_syntax_stay_names(tmp_path, names):
    (tmp_path / "classes.txt").write_text("# our classes\n" + "\n".join(names))
    assert read_class_list(tmp_path / "classes.txt") == [Listed(name) for name in names]


ID2LABEL = {"id2label.json": '{"0": "a", "1": "b", "2": "c"}'}
SHIFTED = {0: "void", 1: "a", 2: "b", 3: "c"}


@pytest.mark.parametrize(
    ("values", "files", "expected"),
    [
        ([0, 255], "crack", {0: "background", 255: "crack"}),
        ([0, 255], "crack\nbackground", {0: "background", 255: "crack"}),
        ([0, 255], "1: crack", {0: "background", 255: "crack"}),
        ([0, 85, 170, 255], "a\nb\nc\nd", {0: "a", 85: "b", 170: "c", 255: "d"}),
        ([0, 85, 255], "background\nb\nc\nd", {0: "background", 85: "b", 170: "c", 255: "d"}),
        ([0, 127, 255], "a\nb", {0: "background", 127: "a", 255: "b"}),
        ([0, 127, 255], "0: background\n1: a\n2: b", {0: "background", 127: "a", 255: "b"}),
        ([0, 127, 255], "0: background\n127: a", {0: "background", 127: "a", 255: "void"}),
        ([0, 1, 255], "a\nb\nc", {0: "a", 1: "b", 2: "c", 255: "void"}),
        ([0, 1, 2], "a\nb", {0: "void", 1: "a", 2: "b"}),
        ([0, 1, 2], "Klasse\nbackground\na\nb", {0: "background", 1: "a", 2: "b"}),
        ([0, 1, 2], "1. background\n2. a\n3. b", {0: "background", 1: "a", 2: "b"}),
        ([0, 1, 2], ID2LABEL, {0: "a", 1: "b", 2: "c"}),
        ([0, 1, 2, 3], ID2LABEL, SHIFTED),
        ([1, 2], ID2LABEL, {1: "a", 2: "b", 3: "c"}),
        ([0, 1, 2], ID2LABEL | {"preprocessor_config.json": '{"do_reduce_labels": true}'}, SHIFTED),
    ],
)
def test_a_list_lands_on_the_values_in_use(init, tmp_path, values, files, expected):
    files = files if isinstance(files, dict) else {"classes.txt": files}
    write_yard(tmp_path, values, files=files | {"labels.csv": "filename,label\nf0.jpg,night"})
    assert names_by_id(init()[0]) == expected


def test_where_the_masks_cannot_tell_a_shift_the_user_can(init, tmp_path):
    write_yard(tmp_path, [0, 1, 2], files=ID2LABEL)
    assert "pass --first-id 1" in init()[1]
    assert names_by_id(init("--first-id", 1)[0]) == SHIFTED


def test_a_list_that_cannot_fit_the_greys_is_refused(init, tmp_path):
    write_yard(tmp_path, [0, 60, 200], files={"classes.txt": "\n".join("abcde")})
    assert "unclear which is which" in init(fails=True)


def test_names_that_differ_only_in_case_stay_two_classes(init, tmp_path):
    write_yard(tmp_path, range(5), files={"classes.txt": "R\nr\ntype-A\ntype_A\nr 2"})
    dataset, out = init()
    assert dataset.card.names == ["R", "r 3", "type-A", "type_A 2", "r 2"] and "'R' and 'r' are two classes" in out


def test_lists_may_repeat_each_other_but_not_differ(init, tmp_path):
    write_yard(tmp_path, [0, 1, 2], files={"class_names.txt": "\n".join(NAMES), "_classes.csv": LISTS[1][1]})
    assert init()[0].card.names == NAMES
    (tmp_path / "yard/class_names.txt").write_text("\n".join(NAMES[::-1]))
    assert "lists differ" in init(fails=True)
