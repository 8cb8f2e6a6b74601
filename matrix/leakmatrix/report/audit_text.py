"""An audit for the terminal: leaks first, and one line for all that is untested."""

from collections.abc import Iterator, Sequence

from leakmatrix.analysis.audit import Audited
from leakmatrix.text import listing, plural

MOST_UNTESTED_NAMES = 8


def audit_lines(audited: Sequence[Audited]) -> Iterator[str]:
    if not audited:
        yield "There are no requirements to look up."
        return
    yield _headline(audited)
    notable = [one for one in audited if one.leaks or one.notes]
    for one in sorted(notable, key=lambda one: (not one.leaks, not one.probably_leaks)):
        yield ""
        yield one.summary
        yield from (f"  {leak.sentence}" for leak in one.leaks)
        yield from (f"  {sentence}" for sentence in one.notes)
    rest = [one for one in audited if not (one.leaks or one.notes)]
    if rest:
        yield ""
    if measured := [f"{one.name} ({plural(one.probes, 'probe')})" for one in rest if one.probes]:
        yield f"No leak seen: {', '.join(measured)}."
    if untested := [one.name for one in rest if not one.probes]:
        yield f"Untested: {listing(untested, MOST_UNTESTED_NAMES)}."


def _headline(audited: Sequence[Audited]) -> str:
    leaking = sum(bool(one.leaks) for one in audited)
    probable = sum(one.probably_leaks and not one.leaks for one in audited)
    untested = sum(one.status == "untested" and not one.probably_leaks for one in audited)
    counts = {
        "with a known leak": leaking,
        "with a probable leak": probable,
        "with no leak seen": len(audited) - leaking - probable - untested,
        "untested": untested,
    }
    return f"{plural(len(audited), 'package')}: {', '.join(f'{n} {words}' for words, n in counts.items() if n)}."
