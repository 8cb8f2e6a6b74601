"""The curve of a program's own run."""

import math

import pytest
from leakmatrix.own_run import Run
from leakmatrix.verdict.loops import Curve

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
