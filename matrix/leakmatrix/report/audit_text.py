"""An audit for the terminal: leaks first, and one line for all that is untested."""

from collections import Counter
from collections.abc import Iterator, Sequence

from leakmatrix.analysis.audit import Audited
from leakmatrix.analysis.release_status import Standing
from leakmatrix.text import listing, plural

MOST_UNTESTED_NAMES = 8
_COUNTED_AS = {
    Standing.LEAK: "with a known leak",
    Standing.GROWING: "with unproved growth",
    Standing.PROBABLY_LEAKS: "with a probable leak",
    Standing.PROBABLY_GROWING: "with probable growth",
    Standing.NO_LEAK_SEEN: "with no leak seen",
    Standing.OTHER_BUILD: "with no leak seen in another build",
    Standing.NO_ANSWER: "untested",
}


def audit_lines(audited: Sequence[Audited]) -> Iterator[str]:
    if not audited:
        yield "There are no requirements to look up."
        return
    yield _headline(audited)
    notable = [one for one in audited if _is_notable(one)]
    for one in sorted(notable, key=lambda one: list(Standing).index(one.standing)):
        yield ""
        yield one.summary
        yield from (f"  {leak.sentence}" for leak in one.leaks)
        yield from (f"  {sentence}" for sentence in one.notes)
    rest = [one for one in audited if not _is_notable(one)]
    if rest:
        yield ""
    if measured := [f"{one.name} ({plural(one.probes, 'operation')})" for one in rest if one.probes]:
        yield f"No leak seen: {', '.join(measured)}."
    if untested := [one.name for one in rest if not one.probes]:
        yield f"Untested: {listing(untested, MOST_UNTESTED_NAMES)}."


def _is_notable(one: Audited) -> bool:
    return bool(one.leaks or one.notes) or one.standing is Standing.OTHER_BUILD


def _headline(audited: Sequence[Audited]) -> str:
    counts = Counter(one.standing for one in audited)
    parts = (f"{counts[standing]} {words}" for standing, words in _COUNTED_AS.items() if counts[standing])
    return f"{plural(len(audited), 'package')}: {', '.join(parts)}."
