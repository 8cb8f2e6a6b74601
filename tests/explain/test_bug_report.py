from leakmatrix.report.bug_report import bug_report
from leakmatrix.results.model import Culprit, Explanation, ProbeRecord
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
    assert fences == ["leakmatrix bisect demo", "def step(s): ...", "demo 1.1.0\npython 3.10.4"]


def test_text_from_a_cell_adds_no_markup():
    def structure(text):
        entries = (Culprit(name=text, bytes_per_step=38, stack=(text, text)),)
        explanation = Explanation(profiler=text, steps=(1, 2), bytes_per_step=38, stacks=entries, types=entries)
        probe = ProbeRecord(sha256="0", file=text, source=text, operation=text)
        one = cell(text, "leak", package=text, reason=text, probe_file=probe, explanation=explanation)
        tokens = parsed(bug_report(one, command=text, boundary=[text]))
        return [(token.type, {child.type for child in token.children or ()}) for token in tokens]

    assert structure(HOSTILE) == structure("plain")
