import os
import re
import subprocess
import sys
from importlib.metadata import version

import pytest
from harness import ROOT, hermite

from service.settings import Settings


def test_help_imports_nothing_heavy():
    result = hermite("serve", "--help", PYTHONPROFILEIMPORTTIME="1")
    assert "--data-dir" in result.stdout
    assert not re.search(r"\| +(numpy|fastapi|sqlalchemy|pyarrow)$", result.stderr, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["serve", "--workers", -1], {}, "bad setting workers"),
        (["serve"], {"HERMITE_FIT_MEMORY": "plenty"}, "bad setting fit_memory"),
        (["worker", "--workers", 0], {}, "at least one slot"),
        (["serve", "--port", 0, "--workers", 0], {"HERMITE_DATABASE_URL": "junk"}, "the catalog"),
    ],
)
def test_a_bad_setting_is_one_line(tmp_path, arguments, environment, message):
    result = hermite(*arguments, "--data-dir", tmp_path, **environment)
    assert result.returncode == 1
    assert message in result.stderr.splitlines()[-1]
    assert "Traceback" not in result.stderr


def test_a_port_or_a_data_folder_in_use_is_refused(server, api, tmp_path):
    port = api.base_url.port
    assert f":{port}" in hermite("serve", "--port", port, "--data-dir", tmp_path).stderr
    assert "--workers 0" in hermite("serve", "--port", 0, "--data-dir", server.data_dir).stderr
    assert api.get("/readyz").is_success


def test_the_readme_goes_from_nothing_to_a_prediction(api):
    readme = (ROOT / "README.md").read_text("utf-8")
    lines, shown = re.search(r"```sh\n([^`]*curl[^`]*)```\s+```json\n([^`]*)```", readme).groups()
    path = os.pathsep.join([str(ROOT.joinpath(sys.executable).parent), os.environ["PATH"]])
    result = subprocess.run(
        ["sh", "-ec", lines.replace("localhost:8000", api.base_url.netloc.decode())],
        cwd=ROOT,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout == shown.strip()


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "deployment.md").read_text("utf-8")
    assert set(re.findall(r"HERMITE_(\w+)", page)) == set(map(str.upper, Settings.model_fields))


def test_version():
    assert hermite("--version").stdout.strip() == version("hermite-service")


def test_a_key_in_a_new_folder_says_that_it_protects_no_other(tmp_path):
    said = hermite("keys", "create", "acme", "--data-dir", tmp_path / "elsewhere").stderr
    assert "elsewhere is new" in said and "from now on" not in said
