"""Rewrites a script's loop so that it outlives its own end, and reports each pass."""

import ast
import itertools
import sys

from ..channel import Refusal
from .loop_finder import LOOPS, SCOPES, callee, kind

MYPY = False
if MYPY:
    from typing import Any, Iterator

DRIVER = "__leakmatrix__"
FOR_TEMPLATE = """
while {0}.items.may_start_again():
    try:
        pass
    except Exception:
        if not {0}.items.has_counted_too_far():
            raise
""".format(DRIVER)
RANGE = type(range(0)) if sys.version_info[0] > 2 else __import__("__builtin__").xrange
KEPT_ITEMS = 8


def make_endless(module, loop):
    # type: (Any, Any) -> None
    loop.body, loop.orelse = WithoutExits().block(loop.body), []
    if kind(loop) == "While":  # its condition still runs, since it may do the work
        loop.test = driver_call("next_pass", loop, loop.test)
        return
    loop.body.insert(0, ast.copy_location(ast.Expr(driver_call("next_pass", loop)), loop))
    if kind(loop) == "For":
        if sys.version_info[0] == 2 and kind(loop.iter) == "Call" and callee(loop.iter) == "range":
            loop.iter.func.id = "xrange"
        loop.iter = driver_call("items.of", loop, loop.iter)
    outer = located(ast.parse(FOR_TEMPLATE).body[0], loop)
    outer.body[0].body = [loop]
    for node in list(ast.walk(module)):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and any(each is loop for each in value):
                value[value.index(loop)] = outer


def driver_call(name, loop, *arguments):
    # type: (str, Any, *Any) -> Any
    call = located(ast.parse("%s.%s()" % (DRIVER, name), mode="eval").body, loop)
    call.args = list(arguments)
    return call


def located(tree, loop):
    # type: (Any, Any) -> Any
    for node in ast.walk(tree):
        ast.copy_location(node, loop)
    return tree


class WithoutExits(ast.NodeTransformer):
    """`if done: break` is the loop's condition in another place, so it is ignored too."""

    def __init__(self):
        # type: () -> None
        self.depth = 0

    def block(self, body):
        # type: (list[Any]) -> list[Any]
        return [self.visit(statement) for statement in body]

    def visit(self, node):
        # type: (Any) -> Any
        if kind(node) == "Return" and node.value:
            return ast.copy_location(ast.Expr(node.value), node)
        if kind(node) == "Return" or (kind(node) == "Break" and not self.depth) or is_plain_exit(node):
            return ast.copy_location(ast.Pass(), node)
        if kind(node) in SCOPES:
            return node
        self.depth += kind(node) in LOOPS
        self.generic_visit(node)
        self.depth -= kind(node) in LOOPS
        return node


def is_plain_exit(node):
    # type: (Any) -> bool
    if kind(node) != "Expr" or kind(node.value) != "Call" or callee(node.value) not in ("exit", "quit"):
        return False
    is_of_sys = getattr(getattr(node.value.func, "value", None), "id", "sys") == "sys"
    return is_of_sys and [ast.dump(each) for each in node.value.args] in (
        [],
        [ast.dump(ast.parse("0", mode="eval").body)],
    )


class Items(object):
    """What a `for` loop goes through, again and again."""

    def __init__(self, passes, line):
        # type: (Any, int) -> None
        self.passes, self.line = passes, line
        self.passes_at_start = -1
        self.may_count_on = True
        self.counter = None  # type: Any
        self.first_items = []  # type: list[Any]

    def may_start_again(self):
        # type: () -> bool
        if self.passes() == self.passes_at_start:
            raise Refusal(
                "raised", "the loop on line %d has nothing to go through; name another with --loop LINE" % self.line
            )
        self.passes_at_start = self.passes()
        return True

    def of(self, iterable):
        # type: (Any) -> Any
        numbers = getattr(iterable, "iterable", iterable) if type(iterable).__name__.startswith("tqdm") else iterable
        if type(numbers) is RANGE and self.may_count_on and numbers:
            self.length = len(numbers)
            self.counter = itertools.count(numbers[0], numbers[1] - numbers[0] if len(numbers) > 1 else 1)
            return self.counter
        return self.replayed(iterable) if hasattr(iterable, "__next__") or hasattr(iterable, "next") else iterable

    def has_counted_too_far(self):
        # type: () -> bool
        """Whether the pass that failed had a number past the range's end. If so, the range starts again from now on."""
        is_past_the_end = self.counter is not None and self.passes() - self.passes_at_start > self.length
        if is_past_the_end:
            self.may_count_on, self.counter = False, None
        return is_past_the_end

    def replayed(self, iterator):
        # type: (Any) -> Iterator[Any]
        """An iterator that is used up cannot start again, so its first items stand in."""
        is_used_up = True
        for item in iterator:
            is_used_up = False
            if len(self.first_items) < KEPT_ITEMS:
                self.first_items.append(item)
            yield item
        for item in self.first_items if is_used_up else ():
            yield item
