"""Upgrades that are meant to mislead `bisect --good --bad`. Each probe leaks when its condition holds."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.local_index import LocalIndex

PROBE = """\
import ctypes, importlib, sys

def v(name):
    try:
        return int(importlib.import_module("lm_" + name).VERSION)
    except ImportError:
        return 0

malloc = ctypes.CDLL(None).malloc

def setup(ctx):
    return {condition}

def step(leaks):
    if leaks:
        malloc(4096)
"""


@dataclass(frozen=True)
class Scenario:
    old: str  # "a1 b1" pins lm-a==1 and lm-b==1
    new: str
    condition: str
    first_bad: dict[str, str | None]
    fix: dict[str, str | None]
    pythons: str = "3.12"

    def arguments(self, folder: Path) -> list[str]:
        for name, pins in (("old.txt", self.old), ("new.txt", self.new)):
            (folder / name).write_text("".join(f"lm-{pin[:-1]}=={pin[-1]}\n" for pin in pins.split()))
        (folder / "probe.py").write_text(PROBE.format(condition=self.condition))
        files = ("--good", folder / "old.txt", "--bad", folder / "new.txt", "--probe", folder / "probe.py")
        return list(map(str, ("bisect", *files, "--python", self.pythons, "--out", folder / "results")))


def fill(index: LocalIndex) -> None:
    for version in "12345":
        for name in "abcd":
            index.add(f"lm-{name}", version)
        # As fastapi pins starlette. Releases 2 and 3 share one.
        index.add("lm-web", version, needs=[f"lm-core=={'2' if version == '3' else version}"])
        index.add("lm-core", version)
        index.add("lm-app", version, needs=[f"lm-a>={version}"])


SCENARIOS = {
    "two_culprits": Scenario(
        "a1 b1 c1 d1", "a2 b2 c2 d2", "v('a') > 1 or v('d') > 1", {"lm-a": "2", "lm-d": "2"}, {"lm-a": "1", "lm-d": "1"}
    ),
    "two_at_once": Scenario(
        "a1 b1 c1 d1", "a2 b2 c2 d2", "v('a') > 1 and v('d') > 1", {"lm-a": "2", "lm-d": "2"}, {"lm-a": "1"}
    ),
    "release_between": Scenario("a1 b1", "a2 b5", "v('b') >= 4", {"lm-b": "4"}, {"lm-b": "3"}),
    "downgrade": Scenario("a1 b5", "a2 b1", "v('b') <= 2", {"lm-b": "2"}, {"lm-b": "3"}),
    "added": Scenario("a1 c1", "a2 b1", "v('b')", {"lm-b": "1"}, {"lm-b": None}),
    "removed": Scenario("a1 c1", "a2 b1", "not v('c')", {"lm-c": None}, {"lm-c": "1"}),
    "moving_together": Scenario(
        "a1 web1 core1", "a2 web4 core4", "v('web') >= 3", {"lm-web": "3"}, {"lm-core": "2", "lm-web": "2"}
    ),
    "needed_by_another": Scenario("a1 app1", "a2 app2", "v('a') > 1", {"lm-a": "2"}, {"lm-a": "1", "lm-app": "1"}),
    "python": Scenario(
        "a1 b1", "a2 b2", "sys.version_info >= (3, 12, 7)", {"python": "3.12.7"}, {"python": "3.12.6"}, "3.12.5,3.12.7"
    ),
    "good_leaks": Scenario("a1", "a2", "True", {}, {}),
    "bad_does_not": Scenario("a1", "a2", "False", {}, {}),
}
