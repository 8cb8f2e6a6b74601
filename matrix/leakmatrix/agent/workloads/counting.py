"""Which loops only count, so that more passes of them keep the program's meaning."""

import ast
import itertools
import os
import sys

from .loop_finder import callee, kind, nodes_in

MYPY = False
if MYPY:
    from typing import Any

RANGE = type(range(0)) if sys.version_info[0] > 2 else __import__("__builtin__").xrange
# Python's audit events for what changes a file, or reaches another program.
EFFECTS = (
    "os.chmod os.chown os.exec os.fork os.kill os.link os.mkdir os.posix_spawn os.remove os.rename os.rmdir "
    "os.symlink os.system os.truncate socket.connect socket.sendmsg socket.sendto sqlite3.connect subprocess.Popen"
)


def is_counting_while(loop):
    # type: (Any) -> bool
    """As `while i < 50`, where each pass adds a number to `i`, and nothing else in the loop changes either side."""
    test = loop.test
    if kind(test) != "Compare" or len(test.ops) > 1 or kind(test.ops[0]) not in ("Lt", "LtE", "Gt", "GtE"):
        return False
    sides = [test.left, test.comparators[0]]
    if any(kind(node) in ("Call", "Subscript") for side in sides for node in ast.walk(side)):
        return False
    names = {node.id for side in sides for node in nodes_in(side) if kind(node) == "Name"}
    stores = [node for node in nodes_in(loop) if is_stored(node) and root_name(node) in names]
    counters = [counter_of(statement) for statement in loop.body]
    return len(stores) == 1 and stores[0] in counters


def is_stored(node):
    # type: (Any) -> bool
    return kind(getattr(node, "ctx", None)) == "Store"


def root_name(node):
    # type: (Any) -> str
    while kind(node) in ("Attribute", "Subscript"):
        node = node.value
    return str(getattr(node, "id", ""))


def counter_of(statement):
    # type: (Any) -> Any
    """The target of `i += 1`, or of `i = i + 1`."""
    if kind(statement) == "AugAssign":
        target, operator, amount = statement.target, statement.op, statement.value
    elif kind(statement) == "Assign" and kind(statement.value) == "BinOp":
        target, operator, amount = statement.targets[0], statement.value.op, statement.value.right
        if root_name(statement.value.left) != root_name(target):
            return None
    else:
        return None
    is_step = kind(operator) in ("Add", "Sub") and kind(amount) in ("Constant", "Num")
    return target if is_step and kind(target) == "Name" else None


def counts_through_items(loop):
    # type: (Any) -> bool
    """As `for i in range(len(rows))`, whose numbers mean nothing past the end."""
    return any(kind(node) == "Call" and callee(node) == "len" for node in ast.walk(loop.iter))


def numbers_of(iterable):
    # type: (Any) -> Any
    """The range that this is, or that a progress bar shows. Otherwise None."""
    numbers = getattr(iterable, "iterable", None) if type(iterable).__name__.startswith("tqdm") else iterable
    return numbers if type(numbers) is RANGE else None


def following(numbers):
    # type: (Any) -> Any
    return itertools.count(numbers[-1] + getattr(numbers, "step", 1), getattr(numbers, "step", 1))


class Effects(object):
    """Whether the program may have changed anything outside itself. Before Python 3.8 that cannot be known."""

    def __init__(self):
        # type: () -> None
        self.events = frozenset(EFFECTS.split())
        self.are_possible = not hasattr(sys, "addaudithook")
        if not self.are_possible:
            sys.addaudithook(self.note)

    def note(self, event, arguments):
        # type: (str, tuple[Any, ...]) -> None
        if event in self.events or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
            prefix = getattr(sys, "pycache_prefix", None)
            self.are_possible |= not (prefix and str(arguments[0]).startswith(prefix))
