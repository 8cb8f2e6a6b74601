"""The manual's examples, as they are written."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TUTORIAL = (ROOT / "docs/tutorial.md").read_text()
# A rate, a count of steps or a time. Versions and line numbers must be as shown.
FIGURE = re.compile(r"(\d[\d,.]*) (B|KiB|MiB|steps|s)\b")
SIZES = {"B": 1, "KiB": 1 << 10, "MiB": 1 << 20}


def assert_shows(output, shown):
    """A line of `...` stands for any text, and lines may be broken anywhere."""
    parts = (" ".join(part.split()) for part in re.split(r"(?m)^\.\.\.$", shown))
    pattern = ".*".join(FIGURE.pattern.join(map(re.escape, FIGURE.split(part)[::3])) for part in parts)
    found = re.fullmatch(pattern, " ".join(output.split()))
    assert found, output
    measured = zip(found.groups()[::2], found.groups()[1::2], strict=True)
    for figure, (number, unit) in zip(FIGURE.finditer(shown), measured, strict=True):
        if figure[2] in SIZES and not shown[: figure.start()].endswith("above "):
            # glibc gives a block 16 B more where the rest of a hole is too small to use.
            assert float(number) * SIZES[unit] == pytest.approx(float(figure[1]) * SIZES[figure[2]], rel=0.1, abs=16)


@pytest.mark.parametrize(
    ("sections", "statuses"),
    [(slice(1, 2), [1, 0]), pytest.param(slice(2, None), [0, 0, 0], marks=pytest.mark.slow)],
    ids=["check", "releases"],
)
def test_the_tutorial_prints_what_it_shows(cli, write, sections, statuses):
    text = "\n".join(TUTORIAL.split("\n## ")[sections])
    for name, source in re.findall(r"`(\w+\.py)`:\n\n```python\n(.*?)```", text, re.DOTALL):
        write(name, source)
    examples = re.findall(r"```console\n\$ leakmatrix (.*?)\n(.*?)```", text, re.DOTALL)
    for (command, shown), status in zip(examples, statuses, strict=True):
        done = cli(*shlex.split(command))
        assert done.status == status, done.stderr
        assert_shows(done.stdout, shown)
        for rate in re.findall(r"ujson 5.4.0 and 5.5.0 lose (\d+) B", done.stdout):
            assert 48 <= int(rate) <= 64


@pytest.mark.slow
def test_the_readmes_service_gives_its_holder(cli, write, tmp_path):
    write("service.toml", re.search(r"```toml\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1])
    shutil.copy(ROOT / "benchmarks/cases/workloads/service/app.py", tmp_path)
    done = cli("check", "service.toml")
    assert (done.status, bool(re.match(r"leak: .* app\.SPANS\[\.\.\.\] gains", done.stdout))) == (1, True), done.stdout
