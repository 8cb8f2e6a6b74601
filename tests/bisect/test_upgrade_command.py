import shlex

import pytest

from benchmarks import upgrade_scenarios
from benchmarks.local_index import local_index


@pytest.fixture
def settings():
    with local_index() as index:
        upgrade_scenarios.fill(index)
        yield {"UV_DEFAULT_INDEX": index.url.replace("//", "//me:hunter2@")}


@pytest.mark.slow
def test_it_names_the_release_among_pins_that_move_together_and_measures_the_fix(cli, tmp_path, settings):
    scenario = upgrade_scenarios.SCENARIOS["moving_together"]
    arguments = (*scenario.arguments(tmp_path), "--backend", "local")
    found = cli(*arguments, "--json", env=settings).json
    assert found["culprits"] == [{"package": "lm-web", "good": "1", "bad": "4", "first_bad": "3"}]
    assert found["requirements"] == ["lm-core==2", "lm-web==2"]
    wanted = {"lm-a": "2", "lm-core": "2", "lm-web": "2"}.items()
    (fix,) = (cell for cell in found["cells"] if wanted <= cell["environment"].get("packages", {}).items())
    assert (fix["verdict"], len(fix["samples"]["traces"])) == ("clean", 2)
    assert (tmp_path / "results/pins" / fix["package"]).read_text() == "lm-a==2\nlm-core==2\nlm-web==2\n"

    again = cli(*arguments, "--markdown", "report.md", "--resume", env=settings)
    assert again.stderr.count("(reused)") >= len(found["cells"]) - 3  # all but those that cannot be installed
    assert "The first bad release of lm-web is 3." in again.stdout
    command = "bisect --probe probe.py --good old.txt --bad new.txt --python 3.12 --backend local"
    assert shlex.join(command.split()) in (tmp_path / "report.md").read_text()
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())


@pytest.mark.parametrize(
    ("name", "sentence", "cells"),
    [("good_leaks", "old.txt leaks too", 2), ("bad_does_not", "new.txt does not leak", 1)],
)
@pytest.mark.slow
def test_it_stops_if_the_ends_are_not_as_described(cli, tmp_path, settings, name, sentence, cells):
    done = cli(*upgrade_scenarios.SCENARIOS[name].arguments(tmp_path), "--backend", "local", env=settings)
    assert (done.status, len(list(tmp_path.glob("results/cells/*")))) == (0, cells)
    assert sentence in done.stdout
