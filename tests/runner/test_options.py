import pytest

from optest.errors import UsageError
from optest.runner.options import Options, resolve


def test_the_command_line_wins_over_pyproject(project):
    project.write(
        "pyproject.toml", "[tool.optest]\nseed = 3\nstrict = true\nall-cases = true\ndtypes = ['bf16', 'Half']"
    )
    options = resolve({"seed": "0", "strict": False, "dtypes": (), "all_cases": None, "max_elements": "1e8"})
    assert options == Options(all_cases=True, dtypes=("bfloat16", "float16"), max_elements=10**8)


def test_paths_in_pyproject_start_at_its_folder(project, monkeypatch):
    project.spec("double")
    table = "specs = ['specs', 'clip']\nbackends = ['mine.py:fast', 'numpy']\nknown = 'known.yaml'\nreport = 'out'"
    project.write("pyproject.toml", f"[tool.optest]\n{table}")
    monkeypatch.chdir(project.write("sub/file", "").parent)
    assert resolve({}) == Options(
        specs=("../specs", "clip"), backends=("../mine.py:fast", "numpy"), known=("../known.yaml",), report="../out"
    )


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[tool.optest]\nbackend = 'numpy'", "Did you mean 'backends'?"),
        ("[tool.optest]\nseed = 1.5", "takes a whole number"),
        ("[tool.optest]\nworkers = true", "takes a whole number"),
        ("[tool.optest]\nstrict = 'yes'", "takes true or false"),
        ("[tool.optest]\nspecs = 3", "takes ops"),
        ("[tool]\noptest = 3", "must be a table"),
        ("[tool.optest]\nseed = ", "Invalid value"),
    ],
)
def test_a_bad_default_names_its_file(project, text, words):
    project.write("pyproject.toml", text)
    with pytest.raises(UsageError, match=r"^pyproject\.toml: ") as caught:
        resolve({})
    assert words in str(caught.value)
