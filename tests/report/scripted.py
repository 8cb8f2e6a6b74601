"""Cells made up for tests. None of them is a measurement."""

import hashlib
import os
import re
from html import unescape

from leakmatrix.environment.interfaces import Origin
from leakmatrix.report.site.plot import BOTTOM, TOP, svg
from leakmatrix.results import store
from leakmatrix.results.cell import Cell, Machine, ProbeRecord
from leakmatrix.samples import Burst, Counter, Samples, Trace
from leakmatrix.verdict.judgement import Growth, Verdict

STEPS = list(range(0, 20_001, 400))
LETTERS = {
    "L": "leak",
    "G": "growing",
    "Q": "backlog",
    "D": "deferred",
    "R": "retained",
    "B": "bounded",
    "c": "clean",
    "?": "inconclusive",
    "u": "unavailable",
    "!": "error",
}


def cell(version="1.0.0", verdict="clean", rate=38, *, machine="m1", backend="local", operation="call", **fields):
    verdict = Verdict(verdict)
    rate = rate if verdict.keeps_growing or verdict in (Verdict.BACKLOG, Verdict.DEFERRED) else 0
    heap = [10_000_000 + (3_000_000 if step else 0) + int(rate * step) for step in STEPS]
    trace = Trace(
        steps=STEPS,
        counters={Counter.HEAP: heap, Counter.RSS: [2 * value for value in heap]},
        bursts=[Burst(steps=steps, drained=int(rate * steps)) for steps in (10, 20, 40)],
    )
    if verdict.is_answer:
        fields = {
            "steps": STEPS[-1],
            "bytes_per_step": rate,
            "interval": (rate * 0.98, rate * 1.02),
            "floor_bytes_per_step": 1.5,
            "place": "host",
            "samples": Samples(traces=[trace]),
            **fields,
        }
    if verdict.keeps_growing:
        fields.setdefault("evidence", "lost" if verdict is Verdict.LEAK else "trend")
        fields.setdefault("growing", (Growth(counter=Counter.HEAP, per_step=rate, low=rate, high=rate),))
    if verdict is Verdict.BOUNDED:
        fields.setdefault("plateau_bytes", 3_000_000)
    fields = {
        "verdict": verdict,
        "reason": f"Scripted as {verdict}.",
        "package": "demo",
        "version": version,
        "python": "3.10",
        "probe": "calls",
        "device": "cpu",
        "date": "2026-01-01T00:00:00Z",
        "command": f"leakmatrix run demo=={version} --probe calls",
        "tool": "0.1.0",
        "machine": Machine(id=machine, system="Linux", architecture="x86_64", processor="CPU", cores=2, memory=1 << 33),
        "environment": Origin(backend=backend, lock="10c4" * 4, packages={"python": "3.10.4", "demo": version}),
        "probe_file": ProbeRecord(sha256="ab" * 32, file="calls.py", source="def step(s): ...", operation=operation),
        "samples": Samples(),
        **fields,
    }
    return Cell(key=hashlib.sha256(ascii(fields).encode()).hexdigest()[:16], **fields)


def history(letters, **fields):
    """One cell for each letter, on releases 1.0.0, 1.1.0 and so on. A space is a release without a cell."""
    return [cell(f"1.{minor}.0", LETTERS[letter], **fields) for minor, letter in enumerate(letters) if letter != " "]


def saved(folder, cells):
    for one in cells:
        store.save(folder, one)
    return folder


def showcase():
    """Every verdict and every mark, and forty releases."""
    return [
        *history("cc" + "L" * 9 + "c" * 29, probe="empty_array", operation="empty array"),
        *history("u" * 5 + "c" * 20 + "LL?" + "c" * 10 + "LL", probe="compile_and_infer", rate=5800),
        *history("B" * 40, probe="first_forward_pass"),
        *history(" " * 30 + "BBBBLLBBBB", probe="first_forward_pass", device="cuda", rate=512, place="driver"),
        *history("QQQQ  DDDD RR !G", probe="inference_without_a_sync", rate=5_900_000, advice="Call wait()."),
        cell("2018 R5", package="other", order="2018.5", community="one person's build", python="3.6"),
        cell("2019.1", "leak", package="other", yanked=True, python="3.7"),
        cell("2019.2", "leak", package="other", python="3.7"),
        cell("2019.2", package="other", python="3.7", machine="m2"),
    ]


def drawn_rise(chart):
    """How far the cell's own curve climbs, as a share of the frame."""
    heights = list(map(int, re.search(r'class="own" points="([^"]*)"', svg(chart))[1].split(",")))[1::2]
    return (heights[0] - heights[-1]) / (BOTTOM - TOP)


def plain(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


def words(page):
    return plain(page.read_text())


def assert_links_resolve(out):
    pages = {str(page): page.read_text() for page in out.rglob("*.html")}
    for page, text in pages.items():
        for file, anchor in set(re.findall(r'<a [^>]*href="([^":#]*)#?([^":]*)"', text)):
            target = os.path.normpath(os.path.join(page, "..", file)) if file else page
            assert os.path.isfile(target)
            assert not anchor or f'id="{anchor}"' in pages[target]
