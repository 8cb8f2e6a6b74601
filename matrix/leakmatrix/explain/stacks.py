"""From the blocks that stayed allocated to the functions and libraries that asked for them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import dropwhile, groupby, takewhile

from leakmatrix.explain.recording import BlockChange, Frame
from leakmatrix.results.cell import Culprit

INTERPRETER = re.compile(r"(lib)?python[\d.]*[dmtu]*(\.so[\d.]*)?")
# These allocate only on a caller's behalf.
RUNTIME_LIBRARY = re.compile(
    r"(libheaptrack_preload|_memray.*|libc|libstdc\+\+|libc\+\+|libgcc_s|libpthread|ld-linux.*?)[-\d.]*\.so.*"
)
RUNTIME_FUNCTION = re.compile(r"(\S+ )?(std::|__gnu_cxx::|operator new)")
EVALUATES_PYTHON = ("_PyEval_", "PyEval_Eval")
PYTHON_CODE = Frame("Python code", "python")
# One character, or a name whose brackets open nothing.
TOKEN = re.compile(r"operator(?:\(\)|\[\]|[<>=-]+)|\(anonymous namespace\)::|.")
MOST_OFFSETS = 6

Stack = tuple[Frame, ...]


def native_culprits(changes: Iterable[BlockChange], steps: int) -> tuple[list[Culprit], list[Culprit]]:
    """By function and by library. Either list adds up to all of the growth, with what shrank as negative entries."""
    by_function: dict[Frame, dict[Stack, float]] = defaultdict(lambda: defaultdict(float))
    by_library: dict[str, float] = defaultdict(float)
    for change in changes:
        path = _telling_part(change.stack)
        rate = change.blocks * change.size / steps
        by_function[path[0]][path] += rate
        by_library[path[0].library] += rate
    functions = [_culprit(_main_path(paths), sum(paths.values())) for paths in by_function.values()]
    return functions, [Culprit(name=name, bytes_per_step=rate) for name, rate in by_library.items()]


def _telling_part(stack: Sequence[Frame]) -> Stack:
    """From the first frame that is not plumbing. The interpreter's own frames say nothing, so each run becomes one."""
    frames = [
        Frame(_short_name(frame.function), frame.library)
        for frame in stack
        if not RUNTIME_LIBRARY.fullmatch(frame.library)
    ]
    # What Python code allocates is not the doing of the extension that happens to run that code, such as asyncio's.
    in_interpreter = takewhile(lambda frame: INTERPRETER.fullmatch(frame.library), frames)
    if any(frame.function.startswith(EVALUATES_PYTHON) for frame in in_interpreter):
        return (PYTHON_CODE,)
    frames = [PYTHON_CODE if INTERPRETER.fullmatch(frame.library) else frame for frame in frames]
    frames = [frame for frame, _ in groupby(frame for frame in frames if not RUNTIME_FUNCTION.match(frame.function))]
    return tuple(dropwhile(PYTHON_CODE.__eq__, frames)) or tuple(frames or stack[-1:] or [Frame("?", "unknown")])


def _short_name(function: str) -> str:
    """Without a C++ function's parameters and template arguments, which can run to thousands of characters."""
    kept, depth = "", 0
    for token in TOKEN.findall(function):
        depth += token in ("(", "<", "[")
        kept += token if not depth and not token.startswith("(") else ""
        depth -= token in (")", ">", "]")
    return kept.replace(" const", "").strip()


def _main_path(paths: dict[Stack, float]) -> Stack:
    """Follows callers for as long as one path has at least half of the function's bytes."""
    main: Stack = next(iter(paths))[:1]
    half = sum(paths.values()) / 2
    while True:
        longer: dict[Stack, float] = defaultdict(float)
        for path, rate in paths.items():
            if len(path) > len(main) and path[: len(main)] == main:
                longer[path[: len(main) + 1]] += rate
        if not longer or max(longer.values()) < half:
            return main
        main = max(longer, key=longer.__getitem__)


def _culprit(path: Stack, rate: float) -> Culprit:
    """In a stripped library, the nearest function with a name goes into the entry's, and offsets share a line."""
    first, *callers = path
    named = next((frame for frame in path if frame.is_named and frame.library == first.library), first)
    lines = [_label(first)]
    for (is_named, library), frames in groupby(callers, lambda frame: (frame.is_named, frame.library)):
        if is_named:
            lines += map(_label, frames)
        else:
            offsets = [frame.function for frame in frames]
            lines.append(f"{' '.join(offsets[:MOST_OFFSETS])}{' …' * (len(offsets) > MOST_OFFSETS)} in {library}")
    name = lines[0] if named == first else f"{lines[0]}, under {named.function}"
    return Culprit(name=name, bytes_per_step=rate, stack=tuple(lines))


def _label(frame: Frame) -> str:
    return frame.function if frame == PYTHON_CODE else f"{frame.function} in {frame.library}"
