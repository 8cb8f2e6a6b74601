"""Results get shared, so one holds names, hashes and measurements, and none of the user's values.

Nothing here guesses which values are secret. What a user's workload says is stored only where it has one of the shapes
below, which hold nothing but names. The terminal shows the rest, with every value that we know of masked.
"""

import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import asdict, replace

from leakmatrix.agent.languages import LANGUAGES
from leakmatrix.agent.workloads.notebook_source import cells_of
from leakmatrix.catalogue.specs import Probe, Service
from leakmatrix.locations import DATA, cache_dir
from leakmatrix.plan.cells import PlannedCell
from leakmatrix.results.cell import Cell
from leakmatrix.samples import Failure, Samples

# Shorter values, such as "1" or "true", stand in too much ordinary text to be masked.
SHORTEST_SECRET = 6
# A message may be cut short in the middle of a long value, which is then known by this much of its start.
KNOWN_START = 24
ONLY_FRAMES = "Only the frames are stored. --include-source keeps the messages too."
DECLINED = "It cannot run here. --include-source keeps the reason too."

_NAMES_ONLY = re.compile(
    r"""(?x) [\w.]*(Error|Exception|Warning|Exit|Failed)
    | No\ module\ named\ '?[\w.]+'?
    | cannot\ import\ name\ '?\w+'?(\ from\ '[\w.]+'\ \([^()]*\))?
    | ((module|type\ object)\ '[\w.]+'|'[\w.]+'\ object)\ has\ no\ attribute\ '\w+'
    | (global\ )?name\ '\w+'\ is\ not\ defined
    | invalid\ syntax | can't\ start\ new\ thread
    | fixture\ '\w+'\ not\ found
    | pytest\ (found\ no\ test\ named\ \S+|did\ not\ start|had\ an\ internal\ error)
    | \S+\ is\ \d+\ tests;\ name\ one,.*"""
)
_FRAME = re.compile(
    r"""(?mx) ^\ *File\ "[^"\n]+",\ line\ \d+(,?\ in\ [\w<>.]+)?$
    | ^[\w./<>~-]+\.py:\d+:(\ in\ [\w<>]+$)?
    | ^\s*at\ [\w.$/<>]+\([\w.:\ ]+\)$"""
)
# After these words comes one more clause of ours. After "The test failed" come pytest's, which quote values.
_OUR_OPENING = re.compile(r"The (?!test )\w+ failed( in [\w ]+)?")
_IN_OUR_WORDS = ("build", "died", "hung", "limit", "wrong_release")
_URL = re.compile(r"(?<=://)(?P<user>[^/\s]+@)?(?P<place>[^\s?'\"]*)(?P<query>\?[^\s'\"]+)?")
_KEY = re.compile(r"""\[(?:[bu]?(['"])(.*?)\1|-?\d{3,})\]""")

Value = tuple[str, str]  # what stands in for it, and the value


def is_private(probe: Probe) -> bool:
    return not (probe.catalogued or probe.handling.include_source)


def holds_source(cell: Cell) -> bool:
    """Whether the workload's own text was stored with it."""
    return bool(cell.probe_file.source) or " --include-source" in cell.command


def code_files(probe: Probe) -> dict[str, str]:
    """The text of the workload and of its helpers, by their paths from its folder. Data files are left out."""
    if probe.package and not probe.project:  # installed, so not the user's
        return {}
    files = [file for file in probe.files if file == probe.path or file.suffix.lower() in (*LANGUAGES, ".sh")]
    return {os.path.relpath(file, probe.root): _code_in(file) for file in files if file.is_file()}


def _code_in(file: Path) -> str:
    """A notebook's outputs are data."""
    if file.suffix.lower() == ".ipynb":
        return "\n\n".join(cells_of(file.read_bytes()))
    return file.read_text("utf-8-sig", errors="replace")


def redact(text: str, probe_folder: Path, variables: Sequence[Value]) -> str:
    """For names, such as a stack's frames: without these values, this machine's folders, or what unlocks a URL."""
    text = _masked(text, variables)
    if "/" not in text:
        return text
    folders = {
        Path(tempfile.gettempdir()): "<tmp>",
        Path.cwd(): ".",
        Path.home(): "~",
        DATA: "<leakmatrix>",
        cache_dir(): "<cache>",
        probe_folder: "<probe>",
    }
    for folder in sorted(folders, key=lambda folder: -len(folder.parts)):
        if folder != folder.parent:
            masked = _masked(str(folder), variables)  # it may hold a variable's value, such as the user's name
            text = re.sub(rf"(?<![\w.>-]){re.escape(masked)}(?![\w.-])", folders[folder], text)
    return _URL.sub(
        lambda url: "<credentials>@" * bool(url["user"]) + url["place"] + "?<query>" * bool(url["query"]), text
    )


def without_keys(samples: Samples) -> Samples:
    """For a program whose code we have not seen."""
    shared: Samples = _each_text(samples, lambda text: redact(_KEY.sub("[...]", text), Path.cwd(), ()))
    return shared


class Redactor:
    """What may be stored or shown of one planned cell's text."""

    def __init__(self, planned: PlannedCell) -> None:
        self._probe, self._given = planned.probe, planned.variables

    def name(self, text: str) -> str:
        """A test's id is a name too, but its parameters may have been read from variables."""
        function, bracket, parameters = text.partition("[")
        return function + bracket + (parameters and redact(parameters, self._probe.root, self._variables))

    def source(self, text: str) -> str:
        return redact(text, self._probe.root, self._given)

    def message(self, text: str) -> str:
        """For the terminal, and for a result that may hold the source."""
        return redact(text, self._probe.root, self._values)

    def reason(self, text: str) -> str:
        """Our own clauses, and those after them that hold only names. A colon ends a clause."""
        if not is_private(self._probe):
            return self.message(text)
        clauses = re.split(r":\s", text.strip())
        count = 2 if _OUR_OPENING.fullmatch(clauses[0]) else 1
        ours = [re.sub(r"(?s)(?<=\bassert)\s.*", "", clause) for clause in clauses[:count]]
        return self.message(": ".join([*ours, *takewhile(_NAMES_ONLY.fullmatch, clauses[count:])]))

    def samples(self, samples: Samples, *, has_started: bool = True) -> Samples:
        """Until the workload has started, a failure is in our own words."""
        shared: Samples = _each_text(replace(samples, failure=None), self._path)
        if failure := samples.failure:
            log = self.message(failure.log)
            if log and is_private(self._probe):
                log = "\n".join([ONLY_FRAMES, *(self.source(each[0]) for each in _FRAME.finditer(failure.log))])
            reason = self._cause(failure) if has_started else self.source(failure.reason)
            shared.failure = replace(failure, reason=reason, advice=self.message(failure.advice), log=log)
        return shared

    def _cause(self, failure: Failure) -> str:
        if failure.kind in _IN_OUR_WORDS:
            return self.source(failure.reason)
        if failure.kind == "unavailable" and is_private(self._probe) and "unavailable(" in self._code:
            # Text that is written out in the call is meant for the result. Anything else may hold a value.
            is_fixed = re.search(rf"""unavailable\(\s*['"]{re.escape(failure.reason)}['"]""", self._code)
            return failure.reason if is_fixed else DECLINED
        return self.reason(failure.reason)

    def _path(self, text: str) -> str:
        """A key in the path to a holder is data, unless the code spells it out as it would a field's name."""

        def key(found: re.Match[str]) -> str:
            is_field = re.fullmatch("[a-z_]{1,24}", found[2] or "") and re.search(rf"\[.{found[2]}.\]", self._code)
            return found[0] if is_field else "[...]"

        if is_private(self._probe):
            text = _KEY.sub(key, text)
        for label, value in self._values:
            if f".{value}" in text and len(value) >= SHORTEST_SECRET and value not in self._code:
                text = re.sub(rf"\.{re.escape(value)}(?!\w)", f".<{label}>", text)  # as setattr makes them
        return redact(text, self._probe.root, ())

    @cached_property
    def _code(self) -> str:
        return "\n".join(code_files(self._probe).values())

    @cached_property
    def _variables(self) -> list[Value]:
        """Those of the caller that name a file or a folder would garble every traceback."""
        others = [each for each in os.environ.items() if not _is_place(each[1])]
        return [*self._given, *others]

    @cached_property
    def _values(self) -> list[Value]:
        probe = self._probe
        if not is_private(probe):
            return self._variables
        arguments = [(f"argument {place}", _without_flag(word)) for place, word in enumerate(probe.arguments, 1)]
        return [*self._variables, *arguments, *(_service_values(probe.service) if probe.service else ())]


def _is_place(value: str) -> bool:
    return value.startswith("/") and any(map(os.path.exists, value.split(":")))


def _without_flag(word: str) -> str:
    return word.partition("=")[2] if word.startswith("--") else word


def _service_values(service: Service) -> Iterator[Value]:
    for before, word in pairwise((*service.command, *service.client)):
        is_value = before.startswith("-") and before != "-m" and not word.startswith("-")
        yield "command", word if is_value else word.partition("=")[2]
    for request in service.requests:
        yield from ((name, word) for name, value in request.headers for word in (value, *value.split()[1:]))
        texts = re.findall(r"""[=:]\s*"?([^"&,;{}]+)""", f"{request.path}&{request.body or ''}")
        yield from (("request", text) for text in texts)


def _masked(text: str, values: Iterable[Value]) -> str:
    spellings = {each: label for label, value in values for each in _spellings(value) if len(each) >= SHORTEST_SECRET}
    for value in sorted(spellings, key=len, reverse=True):
        text = text.replace(value, f"<{spellings[value]}>")
        if len(value) > 2 * KNOWN_START and value[:KNOWN_START] in text:
            text = re.sub(re.escape(value[:KNOWN_START]) + r"\S*", f"<{spellings[value]}>", text)
    return text


def _spellings(value: str) -> set[str]:
    """As messages quote it: whole, a line at a time, escaped, or only the password of a URL."""
    passwords = re.findall(r"://[^/\s:]*:([^/\s]+)@", value)
    escaped = (repr(value)[1:-1], ascii(value)[1:-1], quote(os.fsencode(value), safe=""))
    return {value, *map(str.strip, value.splitlines()), *escaped, *passwords, *map(unquote, passwords)}


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    """Wherever it is, so that a field that is added later is covered too."""
    if type(value) is str:
        return change(value)
    if isinstance(value, Struct):
        return replace(value, **{name: _each_text(each, change) for name, each in asdict(value).items()})
    if isinstance(value, dict):
        return {_each_text(key, change): _each_text(each, change) for key, each in value.items()}
    return type(value)(_each_text(each, change) for each in value) if type(value) in (list, tuple) else value
