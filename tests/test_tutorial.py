"""The README's examples, as they are written."""

import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]
SECTION = (ROOT / "README.md").read_text().partition("## Your own question")[2].partition("\n## ")[0]


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", SECTION, re.DOTALL)


def run_each(cli, block):
    commands = [shlex.split(line, comments=True) for line in block.splitlines()]
    assert {command[0] for command in commands} == {"leakmatrix"}
    return {command[1]: cli(*command[1:]) for command in commands}


def test_the_script_is_checked_run_bisected_and_explained(cli, write):
    write("repro.py", blocks("python")[0])
    done = run_each(cli, blocks("sh")[0])
    assert {name: each.status for name, each in done.items()} == {"check": 1, "run": 0, "bisect": 0, "explain": 0}
    (rate,) = re.findall(r"ujson 5.4.0 and 5.5.0 lose (\d+) B", done["run"].stdout)
    assert 48 <= int(rate) <= 64  # glibc gives a block 16 B more where the rest of a hole is too small to use
    assert "The leak was fixed in ujson 5.12.0" in done["bisect"].stdout
    assert done["explain"].stdout.startswith("Your line: repro.py:5\nLibrary: ujson")


def test_the_service_gives_its_holder(cli, write, tmp_path):
    write("service.toml", blocks("toml")[0])
    shutil.copy(ROOT / "benchmarks/cases/workloads/service/app.py", tmp_path)
    done = run_each(cli, blocks("sh")[1])["check"]
    assert (done.status, bool(re.match(r"leak: .* app\.SPANS\[\.\.\.\] gains", done.stdout))) == (1, True), done.stdout
