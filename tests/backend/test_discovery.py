import sys

import pytest

from optest.backend.discovery import installed, load_backend
from optest.errors import UsageError


def test_a_file_a_module_and_a_name_in_either(project):
    project.backend("one", file="some_vendor/kernels.py", extra="second = Backend('two')")
    texts = [
        "some_vendor/kernels.py",
        "some_vendor/kernels.py:second",
        "some_vendor.kernels",
        "some_vendor.kernels:second",
    ]
    assert [load_backend(text).name for text in texts] == ["one", "two", "one", "two"]
    assert load_backend("some_vendor/kernels.py") is load_backend(str(project.folder / "some_vendor/kernels.py"))


def test_an_edited_file_is_read_again(project):
    for name in ("aaa", "bbb"):
        project.backend(name, file="edited.py")
        assert load_backend("edited.py").name == name


def test_each_file_imports_its_own_neighbours(project):
    sys.path.insert(0, str(project.folder))
    folders = ["old", ".", "new"]
    for name in folders:
        project.write(f"{name}/its_kernels.py", f"NAME = {name!r}")
        project.write(f"{name}/mine.py", "import its_kernels, optest\nbackend = optest.Backend(its_kernels.NAME)")
    assert [load_backend(f"{name}/mine.py").name for name in folders] == folders


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("x = 1\ny = x / 0", "mine.py:2: The backend mine.py cannot be loaded: ZeroDivisionError: division by zero"),
        ("\n\ndef f(:", "mine.py:3: The backend mine.py cannot be loaded: SyntaxError: invalid syntax"),
        ("import json\njson.loads('')", "mine.py:2: The backend mine.py cannot be loaded: JSONDecodeError"),
        ("raise SystemExit(0)", "mine.py:1: The backend mine.py cannot be loaded: SystemExit: 0"),
        (
            "import not_here",
            "mine.py:1: The backend mine.py needs not_here, which is not installed: pip install not_here",
        ),
        ("import optest\noptest.Backend('a').kernel('f', ['flot32'])", "mine.py:2: Unknown dtype 'flot32'."),
        (
            "import optest\nfast = optest.Backend('a')",
            "mine.py has no Backend called 'backend'. Pick one: mine.py:fast.",
        ),
        ("backend = 3", "mine.py has no Backend called 'backend'. Write"),
    ],
)
def test_a_bad_file_is_one_message(project, source, message):
    project.write("mine.py", source)
    with pytest.raises(UsageError) as caught:
        load_backend("mine.py")
    assert str(caught.value).startswith(message)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("NumPy", "Did you mean 'numpy'?"),
        ("no.such.module", "Unknown backend"),
        ("json.absent", "Unknown backend"),
        ("", "Unknown backend"),
        (".relative", "Unknown backend"),
        ("mien.py", "Did you mean 'mine.py'?"),
    ],
)
def test_an_unknown_backend(project, text, words):
    project.backend()
    with pytest.raises(UsageError) as caught:
        load_backend(text)
    assert words in str(caught.value)


def test_an_entry_point_names_the_extra_that_it_lacks(project, monkeypatch):
    metadata = 'Metadata-Version: 2.1\nName: vendor\nVersion: 1\nRequires-Dist: vendor-sdk>=2; extra == "npu"\n'
    project.write("site/vendor-1.dist-info/METADATA", metadata)
    project.write("site/vendor-1.dist-info/entry_points.txt", "[optest.backends]\nnpu = vendor_npu:backend\n")
    project.backend("npu", file="site/vendor_npu.py", extra="import vendor_sdk")
    monkeypatch.syspath_prepend(project.folder / "site")
    assert "npu" in installed()
    with pytest.raises(UsageError, match=r"^The backend npu needs vendor_sdk, .*: pip install 'vendor\[npu\]'$"):
        load_backend("npu")
    monkeypatch.setitem(sys.modules, "vendor_sdk", sys)
    assert load_backend("npu").name == "npu"
