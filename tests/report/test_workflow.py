import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from leakmatrix.catalogue.targets import parse_target
from leakmatrix.environment.solving import conda
from leakmatrix.results.machine import POOL_VARIABLE, this_machine

ROOT = Path(__file__).parents[2]
WORKFLOW = (ROOT / ".github/workflows/publish.yml").read_text()
RECIPE = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/ci.md").read_text(), re.DOTALL)[1]


@pytest.fixture(scope="module")
def actionlint(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("actionlint")
    conda.install(conda.solve("3.11", ["actionlint"]).lock.conda, prefix)
    return prefix / "bin/actionlint"


@pytest.mark.parametrize("workflow", [WORKFLOW, RECIPE], ids=["publish", "release gate"])
def test_actionlint_finds_no_fault(actionlint, workflow):
    done = subprocess.run([actionlint, "-"], input=workflow, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_new_releases_start_at_the_newest_one_in_the_catalogue():
    arguments = re.search(r"python (\.github/newest_releases\.py .*) >", WORKFLOW)[1].split()
    targets = subprocess.check_output([sys.executable, *arguments], cwd=ROOT, text=True).split()
    assert len(targets) == len(arguments) - 1
    for target in map(parse_target, targets):
        assert target.listed == target.package.entries[-1:]


def test_the_runners_share_results_whatever_their_hardware(monkeypatch):
    monkeypatch.setenv(POOL_VARIABLE, re.search(rf"{POOL_VARIABLE}: (.+)", WORKFLOW)[1])
    here = this_machine.__wrapped__()
    monkeypatch.setattr(os, "cpu_count", lambda: here.cores + 1)
    assert this_machine.__wrapped__().id == here.id
    monkeypatch.setenv(POOL_VARIABLE, "another pool")
    assert this_machine.__wrapped__().id != here.id
