"""Adds calls to a program's loops, through which they are watched, paused, and given more passes.

No exit is removed, and only the condition of a loop that counts is ever outlasted.
"""

import ast
import sys

from .syntax import callee, kind, nodes_in

MYPY = False
if MYPY:
    from typing import Any

DRIVER = "__leakmatrix__"
WATCHED = "try:\n    pass\nfinally:\n    {0}.leave({1})"
RESTARTED = "while {0}.starts_again():\n    for _ in _: pass\n    else: continue\n    break"


class Driver(object):
    """What the added calls go to. A function that is pickled by value takes along one that does nothing."""

    def __reduce__(self):
        # type: () -> Any
        return eval, ("type('Idle', (), {'__getattr__': lambda self, name: lambda *given: (given or [0])[-1]})()",)


def watch(module, loop, number):
    # type: (Any, Any, int) -> None
    around = template(WATCHED.format(DRIVER, number), loop)
    around.body = [loop]
    loop.body.insert(0, statement("tick(%d)" % number, loop))
    if kind(loop) == "While":
        around.body.insert(0, statement("enter(%d, None)" % number, loop))
    else:
        pass_items_through("enter(%d)" % number, loop)
    replace(module, loop, [around])


def pause_in(loop):
    # type: (Any) -> None
    loop.body.insert(0, statement("next_pass()", loop))


def report_end(module, loop):
    # type: (Any, Any) -> None
    replace(module, loop, [loop, statement("loop_ended()", loop)])


def count_on(loop):
    # type: (Any) -> None
    if kind(loop) == "While":
        loop.test = ast.copy_location(ast.BoolOp(ast.Or(), [loop.test, statement("goes_on()", loop).value]), loop)
    else:
        pass_items_through("counted_on()", loop)


def restart(module, loop):
    # type: (Any, Any) -> None
    """Its source is made anew each time that it runs out."""
    around = template(RESTARTED.format(DRIVER), loop)
    around.orelse, loop.orelse = loop.orelse, around.body[0].orelse
    around.body[0] = loop
    replace(module, loop, [statement("starts_first()", loop), around])


def mark_end_of_imports(module):
    # type: (Any) -> None
    for last in [each for each in module.body if kind(each) in ("Import", "ImportFrom")][-1:]:
        replace(module, last, [last, statement("has_imported()", last)])


def skip_waits_for_enter(module):
    # type: (Any) -> None
    """As `input("Look at top now")`, whose answer is not used."""
    calls = [node for node in nodes_in(module, ()) if kind(node) == "Expr" and kind(node.value) == "Call"]
    for node in calls:
        if getattr(node.value.func, "id", "") in ("input", "raw_input"):
            replace(module, node, [template("pass", node)])


def pass_items_through(call, loop):
    # type: (str, Any) -> None
    if sys.version_info[0] == 2 and callee(loop.iter) == "range" and kind(loop.iter.func) == "Name":
        loop.iter.func.id = "xrange"
    items, loop.iter = loop.iter, statement(call, loop).value
    loop.iter.args.append(items)


def statement(call, place):
    # type: (str, Any) -> Any
    return template("%s.%s" % (DRIVER, call), place)


def template(text, place):
    # type: (str, Any) -> Any
    tree = ast.parse(text).body[0]
    for node in ast.walk(tree):
        ast.copy_location(node, place)
    return tree


def replace(module, old, new):
    # type: (Any, Any, list[Any]) -> None
    blocks = (value for node in ast.walk(module) for _, value in ast.iter_fields(node) if isinstance(value, list))
    block = next(each for each in blocks if old in each)
    block[block.index(old) : block.index(old) + 1] = new
