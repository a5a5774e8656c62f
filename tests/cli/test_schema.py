import json

from click.testing import CliRunner

from optest.cli import main
from optest.spec.keys import json_schema


def test_it_prints_the_schema_as_json():
    result = CliRunner().invoke(main, ["schema"])
    assert (result.exit_code, json.loads(result.stdout)) == (0, json_schema())
