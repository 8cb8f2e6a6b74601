"""Tells a probe from a script."""

import ast

from .syntax import FUNCTIONS, LOOPS, SCOPES, callee, is_constant, kind, last_name, nodes_in, statements

MYPY = False
if MYPY:
    from typing import Any

HOOKS = ("setup", "sync", "teardown")


def is_probe(module):
    # type: (Any) -> bool
    """A probe may call its own `step`, to warm up or to be run by hand. A script may have a `step` of another kind."""
    on_import = statements([each for each in module.body if not is_main_guard(each)])
    if any(kind(each) == "While" and is_constant(each.test) and not has_break(each) for each in on_import):
        return False
    if not any(defines_step(node) for each in module.body for node in nodes_in(each, SCOPES + LOOPS)):
        return False
    has_hook = any(kind(each) in FUNCTIONS and each.name in HOOKS and takes_one(each) for each in module.body)
    return has_hook or not works_with_step(module)


def defines_step(node):
    # type: (Any) -> bool
    if kind(node) in FUNCTIONS and node.name == "step":
        return bool(node.decorator_list) or takes_one(node)
    if kind(node) in ("Assign", "AnnAssign"):
        targets = node.targets if kind(node) == "Assign" else [node.target]
        names = [each for target in targets for each in nodes_in(target) if kind(each) == "Name" and each.id == "step"]
        return bool(names) and not is_constant(node.value)
    return kind(node) == "alias" and (node.asname or node.name) == "step"


def takes_one(function):
    # type: (Any) -> bool
    positional = len(getattr(function.args, "posonlyargs", [])) + len(function.args.args)
    return bool(positional - len(function.args.defaults) <= 1 and (positional or function.args.vararg))


def works_with_step(module):
    # type: (Any) -> bool
    """Whether a loop feeds `step` data, takes its result, or uses it as a number. A probe's gets only its state."""
    others = [each for each in module.body if getattr(each, "name", "") != "step"]
    nodes = [
        node for each in others for loop in nodes_in(each, ()) if kind(loop) in LOOPS for node in nodes_in(loop, ())
    ]
    calls = [node.value for node in nodes if kind(node) in ("Expr", "Await")]
    plain = [call.func for call in calls if callee(call) == "step" and all(map(is_state, call.args))]
    is_local = any(getattr(node, "id", "") == "step" and kind(node.ctx) == "Store" for node in nodes)
    return not is_local and any(getattr(node, "id", "") == "step" and node not in plain for node in nodes)


def is_state(node):
    # type: (Any) -> bool
    return getattr(node, "id", "") in ("state", "None") or getattr(node, "value", "") is None


def has_break(loop):
    # type: (Any) -> bool
    return any(kind(node) == "Break" for node in nodes_in(loop))


def is_main_guard(statement):
    # type: (Any) -> bool
    return kind(statement) == "If" and any(getattr(node, "id", "") == "__name__" for node in ast.walk(statement.test))
