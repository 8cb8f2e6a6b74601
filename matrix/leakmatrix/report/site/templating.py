"""The templates, and what they may call. Whatever comes from a result is escaped."""

import html
import re
from functools import cache, lru_cache
from pathlib import Path

import jinja2
from markupsafe import Markup

from leakmatrix import text
from leakmatrix.analysis import rates, statements
from leakmatrix.analysis.release_status import ReleaseStatus, Standing
from leakmatrix.analysis.rows import Row
from leakmatrix.report import grid
from leakmatrix.report.site import plot
from leakmatrix.report.site.remedies import before_reproducing, bisect_command, install_command
from leakmatrix.report.site.timeline import timelines_of
from leakmatrix.verdict.judgement import Verdict

TEMPLATES = Path(__file__).with_name("templates")
# The browser itself then refuses any inline script or style, and any request to another site.
POLICY = "default-src 'none'; img-src data:; style-src 'self'; script-src 'self'"
MEANINGS = {
    Verdict.LEAK: "Proved: the memory is lost, or an object holds it and has no limit.",
    Verdict.GROWING: "It grew for as long as we looked. Nothing proves a leak, or a limit.",
    Verdict.BACKLOG: "Not a leak. Work is queued faster than it runs. Add the named sync call.",
    Verdict.DEFERRED: "Not a leak. Memory piles up until a garbage collection. Dispose of the objects.",
    Verdict.RETAINED: "Not a leak. The allocator keeps freed memory. Trim it, or tune it.",
    Verdict.BOUNDED: "Not a leak. It grows, then levels off. Budget for the plateau.",
    Verdict.CLEAN: "No growth above the floor, which is the smallest leak that would have been seen.",
    Verdict.INCONCLUSIVE: "No answer: the time ran out first.",
    Verdict.UNAVAILABLE: "No answer: there is no such build or device.",
    Verdict.ERROR: "No answer: the build or the probe failed.",
}
_CODE = re.compile("`([^`]+)`")
_JOINTS = re.compile(r"(::|[_/.])(?=\w)")


@cache
def templates() -> jinja2.Environment:
    found = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    found.filters.update(
        before_reproducing=before_reproducing,
        bisect_command=bisect_command,
        describe=rates.describe,
        short_label=_short_label,
        breakable=_breakable,
        definitions=_definitions,
        figure=rates.figure,
        file_name=text.file_name,
        in_words=_in_words,
        install_command=install_command,
        look=_look,
        marks=grid.marks,
        matrix_figure=_matrix_figure,
        numbered=_numbered,
        pins=lambda packages: "\n".join(map(" ".join, sorted(packages.items()))),
        plural=text.plural,
        printable=text.printable,
        prose=_prose,
        setting=statements.setting,
        size=text.size,
        svg=plot.svg,
        web_link=text.web_link,
    )
    found.globals.update(
        badge=_badge, legend=_legend, timelines_of=timelines_of, tags=grid.tags, meanings=MEANINGS, policy=POLICY
    )
    return found


@cache
def _legend(has_matrix: bool) -> Markup:
    return Markup(templates().get_template("legend.html").render(has_matrix=has_matrix))


def _short_label(status: ReleaseStatus) -> str:
    """The bars beside it tell the rest."""
    if status.standing is Standing.LEAK:
        return text.plural(sum(leak.row.proved for leak in status.leaks), "leak")
    return {Standing.GROWING: "grows", Standing.OTHER_BUILD: "other build only"}.get(status.standing, status.label)


def _look(row: Row) -> str:
    """The class that colours it."""
    return "control" if row.is_control else row.look


def _in_words(row: Row) -> str:
    """The probe's operation, or its name if it declares none."""
    is_declared = row.operation != f"step of {row.probe}" and not row.is_by_time
    return row.operation if is_declared else row.probe


def _matrix_figure(row: Row) -> str:
    """A small plateau differs from release to release, and a column may stand for many."""
    return "" if row.verdict is Verdict.BOUNDED and not statements.is_large_plateau(row) else rates.figure(row)


def _badge(row: Row) -> Markup:
    word = "on purpose" if row.is_control else row.look
    return Markup(f'<span class="badge {_look(row)}"><b>{word}</b> {html.escape(rates.figure(row))}</span>')


def _definitions(facts: list[tuple[str, str]]) -> Markup:
    """Faster than a loop in the template, which counts in a large report."""
    return Markup("".join(f"<dt>{html.escape(name)}</dt><dd>{html.escape(value)}</dd>" for name, value in facts))


def _numbered(source: str) -> Markup:
    """The numbers stand apart, so that a copy of the code has none."""
    code = text.printable(source).removesuffix("\n")
    numbers = "\n".join(map(str, range(1, code.count("\n") + 2)))
    return Markup(
        f'<div class="source"><pre aria-hidden="true">{numbers}</pre>'
        f'<pre tabindex="0"><code>{html.escape(code, quote=False)}</code></pre></div>'
    )


@lru_cache(maxsize=1024)
def _prose(sentence: str) -> Markup:
    return Markup(_CODE.sub(r"<code>\1</code>", html.escape(sentence)))


@lru_cache(maxsize=1024)
def _breakable(name: str) -> Markup:
    return Markup(_JOINTS.sub(r"\1<wbr>", html.escape(text.printable(name))))
