"""The curve of a program's own run."""

import math

import pytest
from leakmatrix.own_run import Container, OwnRun, Run, Step
from leakmatrix.samples import Samples
from leakmatrix.verdict.loops import Curve
from leakmatrix.verdict.programs import speaks_for_the_program
from leakmatrix.verdict.rule import judge

from tests.verdict.scripted import flat, line, run

MILLISECONDS = [round(600 * 1.125**point) for point in range(30)]


@pytest.mark.parametrize(
    ("level", "grows"),
    [
        pytest.param(lambda ms: 6 * ms, True, id="small and steady"),
        pytest.param(lambda ms: 500 * ms + 10**8 * (ms > 6000), True, id="after a model is loaded"),
        pytest.param(lambda ms: -(10**7) / math.sqrt(ms / 10), False, id="warm-up that fades"),
    ],
)
def test_growth_that_is_small_and_fading_is_warm_up(level, grows):
    assert Curve(Run(passes=MILLISECONDS, levels=[round(level(ms)) for ms in MILLISECONDS]), True).grows == grows


@pytest.mark.parametrize(("has_ended", "verdict"), [(True, "clean"), (False, "inconclusive")])
def test_a_whole_run_whose_rise_fades_is_clean_with_a_floor_above_that_rise(has_ended, verdict):
    levels = [round(-(2 * 10**7) / math.sqrt(ms)) for ms in MILLISECONDS]
    own = OwnRun(file="app.py", timeline=Run(passes=MILLISECONDS, levels=levels), seconds=19, has_ended=has_ended)
    found = judge(Samples(budget=120, memory_limit=1 << 30, own_run=own, by_time=True))
    assert found.verdict == verdict
    assert not has_ended or found.floor_bytes_per_step > (levels[-1] - levels[-6]) / (
        MILLISECONDS[-1] - MILLISECONDS[-6]
    )


@pytest.mark.parametrize(("lost", "speaks"), [pytest.param(None, False, id="no census"), pytest.param(flat, True)])
def test_steps_that_end_before_a_census_give_way_to_the_holder_that_the_own_run_named(lost, speaks):
    kept = Container(path="app.KEPT[...]", name="KEPT", kind="objects", gained=600)
    timeline = Run(passes=MILLISECONDS, levels=[4000 * ms for ms in MILLISECONDS], containers=[kept])
    own = OwnRun(file="app.py", timeline=timeline, seconds=19, has_ended=True, step=Step(unit="time"))
    samples = run(1e-3, lost=lost, heap=line(4000))
    assert (judge(samples).verdict, speaks_for_the_program(samples, own, judge(samples))) == ("growing", speaks)
