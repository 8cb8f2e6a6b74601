"""Reads the code around a holder: which line adds to it, and which numbers could be its limit.

Nothing here decides that there is a limit. It only says what is worth an experiment.
"""

import dis
import gc
import os
import types
from itertools import takewhile

from ..paths import as_text
from . import places
from .object_graph import is_users, running_frames

MYPY = False
if MYPY:
    from typing import Any, Iterable, Iterator

    from .places import Place

ADDING = frozenset(
    [
        "append",
        "appendleft",
        "add",
        "extend",
        "insert",
        "setdefault",
        "update",
        "put",
        "put_nowait",
        "STORE_SUBSCR",
        "+=",
    ]
)
REMOVING = frozenset(
    ["pop", "popleft", "popitem", "clear", "remove", "discard", "DELETE_SUBSCR", "DELETE_SLICE", "STORE_SLICE"]
)
ORDERING = frozenset(["<", "<=", ">", ">="])
# What a line that enforces a limit, or draws a key from a limited range, is likely to have.
LIMITING = ORDERING | frozenset(
    ["==", "!=", "%", "BINARY_MODULO", "BUILD_SLICE", "BINARY_SLICE", "len", "randint", "randrange", "integers"]
)
RUN_ONCE = ("__init__", "setup")
NEAR_FRAMES, CALL_DEPTH, ATTRIBUTE_DEPTH = 3, 2, 4


class Line(object):
    def __init__(self, code, number):
        # type: (Any, int) -> None
        self.code, self.number = code, number
        self.words = set()  # type: set[str]  # the names and strings that it reads, and its operations
        self.stored = set()  # type: set[str]
        self.constants = set()  # type: set[int]

    def __str__(self):
        # type: () -> str
        return location(self.code, self.number)


def location(code, number):
    # type: (Any, int) -> str
    return "%s:%d" % (as_text(os.path.basename(code.co_filename)), number)


def lines_of(code):
    # type: (Any) -> list[Line]
    if not hasattr(dis, "get_instructions"):  # Python 2.7: all of it counts as one line, which may do anything
        line = Line(code, 0)
        line.words.update(ORDERING, code.co_names, code.co_varnames, code.co_freevars)
        line.constants.update(range(len(code.co_consts)))
        return [line]
    starts, lines, number = dict(dis.findlinestarts(code)), {}, code.co_firstlineno  # type: Any, dict[int, Line], int
    for each in dis.get_instructions(code):
        number = starts.get(each.offset) or number
        line = lines.setdefault(number, Line(code, number))
        names = [name for name in (each.argval if type(each.argval) is tuple else [each.argval]) if type(name) is str]
        (line.stored if each.opname.startswith("STORE") else line.words).update(names)
        line.words.update([each.opname, each.argrepr if each.opname == "BINARY_OP" else ""])
        line.words.update(names[1:] + ["+="] * (each.opname == "INPLACE_ADD"))
        if each.opcode in dis.hasconst:
            line.constants.add(each.arg or 0)
    return list(lines.values())


class Scope(object):
    """A function or a frame: its code, and where the names in it lead."""

    def __init__(self, code, module_names, variables):
        # type: (Any, dict[str, Any], list[Place]) -> None
        self.code, self.module_names, self.variables = code, module_names, variables
        self.is_users = is_users(module_names.get("__name__"))
        self.lines = lines_of(code)


def is_users_frame(frame):
    # type: (Any) -> bool
    return is_users(frame.f_globals.get("__name__"))


def variables_of(frame):
    # type: (Any) -> list[Place]
    """A number in a call that has returned limits nothing any more."""
    is_running = any(frame is each for each in running_frames())
    return [place for place in places.locals_of(frame) if is_running or type(place.value()) not in (int, float)]


def scope_of(function):
    # type: (Any) -> Scope
    code, defaults = function.__code__, function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(defaults) : code.co_argcount]
    variables = [places.tuple_item(defaults, at, name) for at, name in enumerate(names)]
    variables += [places.cell(name, function.__closure__[at]) for at, name in enumerate(code.co_freevars)]
    variables += places.inside(getattr(function, "__kwdefaults__", None) or {})
    return Scope(code, function.__globals__, variables)


class HolderCode(object):
    def __init__(self, name, owners, stack):
        # type: (str, list[Any], list[Any]) -> None
        """`name` is the holder's last, `owners` are the objects above it, and `stack` was seen adding to it."""
        self.name, self.owners = name, owners
        self.adding = [frame.f_code for frame in stack]
        # A library that calls the user's code, as a server does, has numbers of its own that it must not lose.
        frames = list(takewhile(lambda frame: not is_users_frame(frame), stack[:NEAR_FRAMES]))
        frames += filter(is_users_frame, stack + list(running_frames()))
        self.scopes = [Scope(frame.f_code, frame.f_globals, variables_of(frame)) for frame in frames]
        modules = {frame.f_globals.get("__name__") for frame in frames}
        modules.update(each.get("__name__") if type(each) is dict else type(each).__module__ for each in owners)
        everything = [each for each in gc.get_objects() if type(each) is types.FunctionType]
        modules.update(filter(is_users, {str(each.__module__) for each in everything}))
        self.add_functions([each for each in everything if each.__globals__.get("__name__") in modules])

    def add_functions(self, functions):
        # type: (list[Any]) -> None
        """Those that were adding or that name the holder, and those that they call."""
        wanted = [each for each in functions if each.__code__ in self.adding or self.is_named_in(each.__code__)]
        taken = set()  # type: set[Any]
        for _ in range(CALL_DEPTH + 1):
            self.scopes += [scope_of(each) for each in wanted if each not in taken]
            taken.update(wanted)
            called = {name for scope in self.scopes for name in scope.code.co_names + scope.code.co_freevars}
            wanted = [each for each in functions if each.__name__ in called]

    def is_named_in(self, code):
        # type: (Any) -> bool
        return self.name in code.co_names + code.co_freevars + code.co_varnames + code.co_cellvars

    def repeated_lines(self, scopes):
        # type: (Iterable[Scope]) -> list[Line]
        lines = {str(line): line for scope in scopes if scope.code.co_name not in RUN_ONCE for line in scope.lines}
        return list(lines.values())

    def adding_line(self):
        # type: () -> str | None
        """The one line of the user's that can be it."""
        using = [
            line
            for line in self.repeated_lines(each for each in self.scopes if each.is_users)
            if self.name in line.words
        ]
        lines = [line for line in using if line.words & ADDING] or using
        return str(lines[0]) if len(lines) == 1 and lines[0].number else None

    def is_cleaned_elsewhere(self):
        # type: () -> bool
        others = (scope for scope in self.scopes if scope.code not in self.adding and self.is_named_in(scope.code))
        return any(line.words & REMOVING or self.name in line.stored for line in self.repeated_lines(others))

    def is_replaced(self):
        # type: () -> bool
        """Whether the code can put a larger one in its place."""
        lines = self.repeated_lines(self.scopes)
        made_once = not any(
            self.name in line.stored for each in self.scopes if each.code.co_name in RUN_ONCE for line in each.lines
        )
        stores = sum(self.name in line.stored for line in lines)
        return stores > made_once or any(self.name in line.words and "resize" in line.words for line in lines)

    def numbers(self):
        # type: () -> Iterator[tuple[Place, bool]]
        """Each with whether it is compared in a function that uses the holder."""
        callees = {scope.code.co_name for scope in self.scopes if not scope.code.co_name.startswith("<")}
        for scope in self.scopes:
            lines = [line for line in scope.lines if line.words & (LIMITING | callees)]
            tested = {word for line in lines for word in line.words}
            lines += [line for line in scope.lines if line.stored & tested and scope.code.co_name != "<module>"]
            is_near = self.is_named_in(scope.code) or scope.code in self.adding[:1]
            for line in lines:
                is_compared = is_near and bool(line.words & ORDERING or line.stored & tested)
                for at in line.constants:
                    name = "the number on %s#%d" % (location(line.code, line.number or line.code.co_firstlineno), at)
                    yield places.tuple_item(scope.code.co_consts, at, name), is_compared
                for place in self.named_on(line, scope):
                    yield place, is_compared

    def named_on(self, line, scope):
        # type: (Line, Scope) -> Iterator[Place]
        level = [places.item(scope.module_names, name) for name in line.words if name in scope.module_names]
        level += scope.variables + [each for owner in self.owners for each in attributes(owner)]
        for _ in range(ATTRIBUTE_DEPTH):
            level = [place for place in level if isinstance(place.name, str) and place.name in line.words]
            for place in level:
                yield place
            level = [each for place in level for each in attributes(place.value())]


def attributes(owner):
    # type: (Any) -> list[Place]
    """With those of its classes, and the items of a dictionary of settings."""
    if type(owner) is list or (type(owner) is dict and len(owner) > 1000):
        return []
    classes = [each for each in type(owner).__mro__ if each.__flags__ & 1 << 9]  # those written in Python
    return [place for each in [owner] + classes for place in places.inside(each)]
