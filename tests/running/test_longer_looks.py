"""Which releases beside a leak are measured again, because their floor would have hidden it."""

from collections import deque
from pathlib import Path

import pytest
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.specs import Release
from leakmatrix.plan.cells import Interpreter, PlannedCell
from leakmatrix.running.display import display
from leakmatrix.running.runner import Job, Runner
from leakmatrix.samples import Samples
from msgspec.structs import replace

from tests.report.scripted import cell

RATE = 38
HISTORY = {"1.0": "clean", "1.1": "clean", "1.2": "clean", "1.3": "leak", "1.4": "clean"}


class CoarseExecutor:
    """Its first look at a release would miss the leak."""

    machine_id = "m1"

    def __init__(self, longer_verdicts):
        self.longer_verdicts = longer_verdicts
        self.looked_longer = []

    def measure(self, planned, progress):
        version = planned.release.version
        if not planned.wanted_floor:
            return cell(version, HISTORY[version], RATE, floor_bytes_per_step=4 * RATE)
        self.looked_longer.append(version)
        found = cell(version, self.longer_verdicts.get(version, "clean"), RATE)
        return replace(found, samples=Samples(wanted_floor=planned.wanted_floor))


@pytest.mark.parametrize(
    ("longer_verdicts", "looked_longer"),
    [
        ({}, ["1.2", "1.4"]),
        ({"1.2": "leak"}, ["1.1", "1.2", "1.4"]),
        ({"1.2": "inconclusive"}, ["1.2", "1.4"]),
    ],
)
def test_longer_looks_follow_a_leak_and_stop_at_any_other_result(tmp_path, longer_verdicts, looked_longer):
    executor = CoarseExecutor(longer_verdicts)
    same = {"source": Interpreter(Path("python")), "proof": None, "probe": load_probe("ujson_big_int"), "device": "cpu"}
    plan = [PlannedCell(release=Release(package="demo", version=version), **same) for version in HISTORY]
    with display(len(plan)) as shown:
        cells = Runner(tmp_path, shown, reuse=False).run([Job(executor, [deque(enumerate(plan))])])
    assert sorted(executor.looked_longer) == looked_longer
    assert {each.version: each.verdict for each in cells} == HISTORY | longer_verdicts
