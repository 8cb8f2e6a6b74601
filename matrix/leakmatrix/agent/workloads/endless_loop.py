"""Rewrites a script's loop so that it reports each pass, and gets more passes where that keeps its meaning."""

import ast
import sys

from .counting import counts_through_items, following, is_counting_while, numbers_of
from .loop_finder import callee, kind

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator

DRIVER = "__leakmatrix__"
FOR_TEMPLATE = """
while {0}.items.may_start_again():
    try:
        for _ in _: pass
        else: continue
        break
    except Exception:
        if not {0}.items.has_counted_too_far():
            raise
""".format(DRIVER)


def make_endless(module, loop):
    # type: (Any, Any) -> None
    is_counting = kind(loop) == "While" and is_counting_while(loop)
    loop.body.insert(0, ast.copy_location(ast.Expr(driver_call("next_pass", loop)), loop))
    if kind(loop) == "While":
        if is_counting:
            loop.test = ast.copy_location(ast.BoolOp(ast.Or(), [loop.test, driver_call("items.may_count", loop)]), loop)
        return
    if kind(loop) == "For" and not counts_through_items(loop):
        if sys.version_info[0] == 2 and kind(loop.iter) == "Call" and callee(loop.iter) == "range":
            loop.iter.func.id = "xrange"
        loop.iter = driver_call("items.of", loop, loop.iter)
    outer = located(ast.parse(FOR_TEMPLATE).body[0], loop)
    outer.orelse, loop.orelse = loop.orelse, outer.body[0].body[0].orelse
    outer.body[0].body[0] = loop
    start = ast.copy_location(ast.Expr(driver_call("items.begin", loop)), loop)
    for node in list(ast.walk(module)):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and any(each is loop for each in value):
                value[value.index(loop) : value.index(loop) + 1] = [start, outer]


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


class Items(object):
    """What a `for` loop goes through."""

    def __init__(self, passes, may_count, may_repeat):
        # type: (Callable[[], int], Callable[[], bool], bool) -> None
        self.passes, self.may_count, self.may_repeat = passes, may_count, may_repeat
        self.has_failed_past_the_end = self.is_past_the_end = False
        self.begin()

    def begin(self):
        # type: () -> None
        self.passes_at_start = -1

    def may_start_again(self):
        # type: () -> bool
        before, self.passes_at_start = self.passes_at_start, self.passes()
        return before < 0 or (self.may_repeat and before != self.passes_at_start)

    def of(self, iterable):
        # type: (Any) -> Any
        numbers = numbers_of(iterable)
        return self.counted_on(numbers) if numbers and not self.has_failed_past_the_end else iterable

    def counted_on(self, numbers):
        # type: (Any) -> Iterator[int]
        for number in numbers:
            yield number
        self.is_past_the_end = self.may_count()
        for number in following(numbers) if self.is_past_the_end else ():
            yield number

    def has_counted_too_far(self):
        # type: () -> bool
        """Whether the pass that failed had a number past the range's end. If so, the range starts again from now on."""
        was_past, self.is_past_the_end = self.is_past_the_end, False
        self.has_failed_past_the_end |= was_past
        return was_past
