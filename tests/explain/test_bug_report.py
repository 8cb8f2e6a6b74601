import shlex
import subprocess
import sys

import pytest
from leakmatrix.report.bug_report import bug_report
from leakmatrix.results.cell import Culprit, Explanation, ProbeRecord
from markdown_it import MarkdownIt

from tests.report.scripted import cell, history

HOSTILE = "````\n# heading\n<script>x</script> [link](http://a.example) | @someone\n~~~\n```"


def parsed(text):
    return MarkdownIt("commonmark").enable("table").parse(text)


def test_it_holds_the_probe_the_boundary_the_rates_and_the_command():
    before, leaking, after = history("cLc")
    text = bug_report(leaking, command="leakmatrix bisect demo", boundary=["It came in 1.1.0."], others=[before, after])
    assert text.startswith("# demo 1.1.0 loses 38 B per call\n")
    assert "- It came in 1.1.0." in text
    assert "| demo 1.1.0 | 3.10 | leak 38 B | 37 B to 39 B | 20,000 |" in text
    assert "| demo 1.2.0 | 3.10 | clean | no leak above 1.5 B | 20,000 |" in text
    fences = [token.content.strip() for token in parsed(text) if token.type == "fence"]
    assert fences[:2] + fences[-1:] == ["leakmatrix bisect demo", "def step(s): ...", "demo 1.1.0\npython 3.10.4"]


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_its_script_shows_the_growth_without_leakmatrix(tmp_path, kind):
    source = f"{kind} setup(ctx): return [ctx.version]\n{kind} step(kept): kept.append(kept[0] * 10_000)"
    leaking = cell("1.1.0", "leak", 50_000, probe_file=ProbeRecord(sha256="0", file="calls.py", source=source))
    _, probe, command, script, _ = (
        each.content for each in parsed(bug_report(leaking, command="")) if each.type == "fence"
    )
    (tmp_path / "calls.py").write_text(probe)
    (tmp_path / "repeat.py").write_text(script)
    printed = subprocess.check_output([sys.executable, "-S", *shlex.split(command)[1:]], cwd=tmp_path, timeout=60)
    first, *_, last = (line.split() for line in printed.splitlines())
    steps, resident, in_malloc = (float(last[column]) - float(first[column]) for column in (0, 2, 5))
    assert [each * 2**20 / steps for each in (resident, in_malloc)] == pytest.approx([50_000] * 2, rel=0.1)


def test_text_from_a_cell_adds_no_markup():
    def structure(text):
        entries = (Culprit(name=text, bytes_per_step=38, stack=(text, text)),)
        explanation = Explanation(profiler=text, steps=(1, 2), bytes_per_step=38, stacks=entries, types=entries)
        probe = ProbeRecord(sha256="0", file=text, source=text, operation=text)
        one = cell(text, "leak", package=text, reason=text, probe_file=probe, explanation=explanation)
        tokens = parsed(bug_report(one, command=text, boundary=[text]))
        return [(token.type, {child.type for child in token.children or ()}) for token in tokens]

    assert structure(HOSTILE) == structure("plain")
