"""Which of the caller's variables a workload gets in an environment that we built.

`check` runs a workload as the caller would, so `run` must not change its behaviour by dropping a setting.
"""

import os
import re
from collections.abc import Collection, Mapping
from functools import cache

from leakmatrix.catalogue.specs import Probe
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.redaction import code_files
from leakmatrix.running.display import say
from leakmatrix.text import listing

# These describe the caller's own installation and session. The environment under test has its own.
_NOT_PASSED = re.compile(
    r"""(?x) PATH | HOME | (OLD)?PWD | TMP(DIR)? | TEMP | SHELL | HOSTNAME | LANG(UAGE)? | LC_\w+ | XDG_\w+ | LD_\w+
    | PYTHON(HOME|PATH|USERBASE|NOUSERSITE|PYCACHEPREFIX|DONTWRITEBYTECODE|EXECUTABLE|STARTUP|PLATLIBDIR)
    | (VIRTUAL_ENV|CONDA|MAMBA|PYENV|UV|PIP|DOCKER|NVIDIA|LEAKMATRIX|SSL_CERT|PYTEST_XDIST)(_\w+)?
    | PYTEST_CURRENT_TEST | JAVA_HOME | CLASSPATH | CUDA_(VISIBLE_DEVICES|DEVICE_ORDER)
    | \w+_CA_BUNDLE | _\w* | .*\W.*"""
)
# They change what runs, though no workload names them.
_READ_AT_START = ("PYTHONPATH", "LD_PRELOAD")


def inherited(planned: PlannedCell, callers: Mapping[str, str]) -> dict[str, str]:
    """None for the catalogue's probes, whose results must not depend on who ran them, nor in the user's own image."""
    recipe = planned.source.recipe
    if planned.probe.catalogued or not recipe:
        return {}
    own = dict(recipe.variables)
    return {name: value for name, value in callers.items() if not (_NOT_PASSED.fullmatch(name) or name in own)}


def report_missing(planned: PlannedCell, passed: Collection[str]) -> None:
    """Says which variables the workload seems to read, and would get under `check`."""
    if not planned.probe.catalogued and planned.source.verb != "check":
        _report(planned.probe, frozenset(os.environ).difference(passed, dict(planned.variables)))


@cache
def _report(probe: Probe, withheld: frozenset[str]) -> None:
    quoted = re.findall(r"""["'$]\{?([A-Z][A-Z0-9_]+)\b""", "\n".join(code_files(probe).values()))
    if names := sorted(withheld.intersection([*quoted, *_READ_AT_START])):
        say(f"{probe.path.name} does not get your {listing(names)} here. To pass one on, add --env {names[0]}.")
