import codecs
import math

import pytest

from optest.errors import SpecError
from optest.spec import limits
from optest.spec.yaml_reader import read
from tests.spec.support import write

WORDS = [
    ("1e-5", 1e-5),
    ("1E5", 1e5),
    (".5", 0.5),
    ("5.", 5.0),
    ("-0.0", -0.0),
    ("010", 10),
    ("08", 8),
    ("+3", 3),
    ("1_000", 1000),
    ("0xFF", 255),
    ("\N{MINUS SIGN}1", -1),
    ("9223372036854775807", 2**63 - 1),
    ("nan", math.nan),
    ("NaN", math.nan),
    (".nan", math.nan),
    ("inf", math.inf),
    ("-inf", -math.inf),
    ("-.inf", -math.inf),
    ("-np.inf", -math.inf),
    ("Infinity", math.inf),
    ("None", None),
    ("null", None),
    ("~", None),
    ("none", "none"),
    ("True", True),
    ("false", False),
    ("on", "on"),
    ("no", "no"),
    ("y", "y"),
    ("1:30", "1:30"),
    ("2024-01-02", "2024-01-02"),
    ("'1e-5'", "1e-5"),
    ('"None"', "None"),
    ("!!str 5", "5"),
    ("'(4, 4)'", "(4, 4)"),
    ("(4, 4)", [4, 4]),
    ("(2,2,2)", [2, 2, 2]),
    ("(4,)", [4]),
    ("( 4 , )", [4]),
    ("(4)", [4]),
    ("()", []),
    ("(-1, None)", [-1, None]),
    ("((1, 2), (1, 2))", [[1, 2], [1, 2]]),
    ("((1,), ())", [[1], []]),
    ("[(1, 2), (3, 4), 5]", [[1, 2], [3, 4], 5]),
    ("f(a, b, a)", "f(a, b, a)"),
    ("(a + b) * (c)", "(a + b) * (c)"),
]


def plain(folder, text):
    return read(write(folder / "f.yaml", text)).plain()


@pytest.mark.parametrize(("word", "meant"), WORDS)
def test_a_word_means_the_same_in_every_position(tmp_path, word, meant):
    found = plain(tmp_path, f"block: {word}\nflow: {{a: {word}, b: {word}}}\nlist: [{word}, {word}]\n")
    assert repr(found) == repr({"block": meant, "flow": {"a": meant, "b": meant}, "list": [meant, meant]})


def test_quotes_and_lists_inside_a_tuple(tmp_path):
    assert plain(tmp_path, "a: ('1', 'b, c', [2, 3])") == {"a": ["1", "b, c", [2, 3]]}


def test_an_open_bracket_in_prose_swallows_nothing(tmp_path):
    assert plain(tmp_path, "{a: sad (, b: 1, c: glad )}") == {"a": "sad (", "b": 1, "c": "glad )"}
    assert plain(tmp_path, "{a: sad (, b): 1}") == {"a": "sad (", "b)": 1}


def test_own_keys_beat_merged_ones_and_earlier_merges_beat_later(tmp_path):
    text = "a: &a {p: 1, q: 1}\nb: &b {q: 2, r: 2, s: 2}\nc: {p: 3, <<: [*a, *b], s: 3}\n"
    assert plain(tmp_path, text)["c"] == {"p": 3, "q": 1, "r": 2, "s": 3}


TEXT = "# ось\nключ: 値\nlines: |\n  a\n  b\n"


@pytest.mark.parametrize(
    "data",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        codecs.BOM_UTF8 + TEXT.encode(),
        TEXT.encode("utf-16"),
        f"---\n{TEXT}...\n".encode(),
        f"{TEXT}---\n".encode(),
    ],
)
def test_encodings_and_line_ends(tmp_path, data):
    assert plain(tmp_path, data) == {"ключ": "値", "lines": "a\nb\n"}


def test_an_empty_file_can_be_allowed(tmp_path):
    assert read(write(tmp_path / "f.yaml", "# nothing yet\n"), allow_empty=True).items() == []


LAUGHS = "a0: &a0 [1, 1, 1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 20)
)
TOWER = "a0: &a0 [1]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 100))
REFUSED = {
    "empty": ("", 1, "empty"),
    "only a comment": ("# a\n", 1, "empty"),
    "duplicate": ("a: 1\nb: 2\na: 3\n", 3, "Duplicate key 'a': it is also on line 1"),
    "duplicate in flow": ("a:\n  - {b: (1, 1), 'b': 2}\n", 2, "Duplicate key 'b'"),
    "tab": (b"a:\n\tb: 1\n", 2, "tab"),
    "tab after spaces": (b"a:\n  b: 1\n  \tc: 2\n", 3, "tab"),
    "tab in a block": (b"a: |\n\treturn x\n", 2, "tab"),
    "unclosed bracket": ("a: [1, 2\nb: 3\n", 1, "Close each bracket"),
    "unclosed quote": ("a: 1\nb: 'x\nc: 3\n", 2, "quoted"),
    "index in flow": ("a: 1\nb: [0, x.shape[0]]\n", 2, "quotes"),
    "colon in code": ("a: 1\nb: lambda x: x\n", 2, "quotes"),
    "missing colon": ("a: 1\nb 2\nc: 3\n", 2, "':'"),
    "indentation": ("a:\n    b: 1\n  c: 2\n", 3, "indentation"),
    "code fence": ("```yaml\na: 1\n```\n", 1, "code fence"),
    "no-break space": ("a:\N{NO-BREAK SPACE}1\nb: 2\n", 1, "no-break space"),
    "latin-1": (b"a: 1\nb: caf\xe9\n", 2, "UTF-8"),
    "two documents": ("a: 1\n---\nb: 2\n", 3, "second YAML document"),
    "tag": ("a: !!python/name:print x\n", 1, "Unknown tag"),
    "no anchor": ("a: 1\nb: *c\n", 2, "*c"),
    "cycle": ("a: &a [*a]\n", 1, "*a"),
    "list as key": ("[a]: 1\n", 1, "a name as the key"),
    "merge of text": ("a:\n  <<: b\n", 2, "mapping to merge"),
    "too large": ("a: 1e999\n", 1, "float64 cannot hold"),
    "too many digits": ("a: " + "9" * 5000, 1, "float64 cannot hold"),
    "file size": ("#" * (limits.MAX_FILE_BYTES + 1), 1, "limit on file size"),
    "nesting": ("a: " + "[" * 200_000, 1, "limit on nesting"),
    "nesting of tuples": ("a: " + "(" * 2000 + "1" + ",)" * 2000, 1, "limit on nesting"),
    "nesting by aliases": (TOWER, limits.MAX_NESTING, "limit on nesting"),
    "aliases": (LAUGHS, 6, "limit on alias expansion"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_has_its_line_and_cause(tmp_path, name):
    text, line, cause = REFUSED[name]
    with pytest.raises(SpecError) as caught:
        plain(tmp_path, text)
    assert cause in caught.value.cause
    assert caught.value.line == line


def test_a_missing_file(tmp_path):
    with pytest.raises(SpecError, match="cannot be read"):
        read(tmp_path / "absent.yaml")
