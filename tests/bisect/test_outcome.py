"""A whole search between releases, over scripted cells: what it says, and the line that it gives to paste."""

from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from leakmatrix.bisect import releases
from leakmatrix.bisect.wording import describe_releases
from leakmatrix.catalogue.probes import load_probe
from leakmatrix.catalogue.specs import Release
from leakmatrix.environment.interfaces import Origin
from leakmatrix.plan.cells import NoBuild, PlannedCell, Request
from leakmatrix.samples import Samples
from leakmatrix.verdict.judgement import Finding, Judgement, Verdict
from msgspec import field
from msgspec.structs import replace
from packaging.requirements import Requirement

PROBE = load_probe("ujson_big_int")
VERDICTS = {".": Verdict.CLEAN, "L": Verdict.LEAK, "g": Verdict.GROWING, "e": Verdict.ERROR}
OWN = Finding(verdict=Verdict.LEAK, holder="app.SEEN[...]", kept_by="workload")


class Cell(Judgement, frozen=True, kw_only=True):
    version: str
    package: str = "demo"
    probe: str = PROBE.name
    device: str = "cpu"
    python: str = "3.12"
    environment: Origin = Origin(backend="local")
    samples: Samples = field(default_factory=Samples)


def cell(place, letter, **more):
    rate = 100.0 * VERDICTS[letter].keeps_growing
    measured = {"bytes_per_step": rate, "floor_bytes_per_step": 1.0}
    return Cell(verdict=VERDICTS[letter], reason="", version=f"1.{place}", **measured, **more)


def searched(history, target="demo", own=(), stored=()):
    """Release 1.N behaves as letter N. In those at the places `own`, the workload's own list grows too."""

    def plan(request):
        rest = {"source": NoBuild(""), "proof": None, "probe": replace(PROBE, handling=request.handling)}
        return [
            PlannedCell(release=Release(package="demo", version=f"1.{place}"), device="cpu", **rest)
            for place in range(len(history))
        ]

    def measure(planned):
        place = int(planned.release.version[2:])
        decides = place in own and "app.SEEN" not in planned.probe.handling.allow
        return cell(place, "L" if decides else history[place], findings=(OWN,) * (place in own))

    measurer = SimpleNamespace(
        cell=measure,
        confirmed=lambda _, cell: cell,
        executor=SimpleNamespace(obstacle=lambda _: ""),
        runner=SimpleNamespace(settle_missing_apis=lambda cells: cells),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(releases, "plan", plan)
        return releases.ReleaseSearch(Request(targets=(target,)), measurer).run(None, 24, stored)


@pytest.mark.parametrize(
    ("history", "lines"),
    [
        (".LLLL", ["demo==1.0"]),
        ("LLL..", ["demo>=1.3,<=1.4"]),
        (".eLLe.", ["demo>=1.0,<=1.5,!=1.1,!=1.2,!=1.3,!=1.4"]),
        ("e.L.e", ["demo>=1.1,<=1.3,!=1.2"]),
        ("LLL", []),
        ("...", []),
    ],
)
def test_the_line_to_paste(history, lines):
    assert searched(history).requirements == lines


def test_the_line_keeps_what_the_user_left_out_of_the_search():
    assert searched("L...", "demo>=1,!=1.2.5,!=1.1.*").requirements == ["demo>=1.1,<=1.3,!=1.1.*,!=1.2.5"]


@given(st.text(".Lge", min_size=1, max_size=40), st.sets(st.integers(0, 39)))
def test_the_line_admits_no_release_that_is_known_to_leak_or_lies_beyond_the_search(history, seen):
    stored = [cell(place, letter) for place, letter in enumerate(history) if place in seen]
    outcome = searched(history, stored=stored)
    leaking = [each.version for each in (*outcome.cells, *stored) if each.verdict.keeps_growing]
    for line in map(Requirement, outcome.requirements):
        assert not list(line.specifier.filter([*leaking, "0.9", f"1.{len(history)}", "2"]))
        assert outcome.recommended in line.specifier


def test_the_workloads_own_growth_blames_no_release_and_hides_none():
    alone = searched(".....", own=range(5))
    assert (alone.status, alone.allowed, alone.requirements) == ("no leak", ("app.SEEN",), [])
    assert describe_releases(alone)[0].startswith("The workload itself keeps growing in app.SEEN.")
    assert [each.first_bad for each in searched("..LL.", own=range(5)).ranges] == ["1.2"]
    # Where lost memory is proved first, the list is not even seen.
    assert [each.first_bad for each in searched("..LLL", own=range(2)).ranges] == ["1.2"]


def test_a_release_that_makes_the_workloads_own_list_grow_is_to_blame():
    outcome = searched(".....", own=(3, 4))
    assert (outcome.allowed, [each.first_bad for each in outcome.ranges]) == ((), ["1.3"])


def test_growing_is_searched_as_a_leak_and_never_called_one():
    outcome = searched("..gg")
    assert outcome.requirements == searched("..LL").requirements == ["demo>=1.0,<=1.1"]
    assert describe_releases(outcome)[1:3] == [
        "The growth began in demo 1.2: 1.1 is clean, and 1.2 grows by 100 B per step.",
        "demo 1.3 still grows; nothing newer in the range gave an answer.",
    ]
