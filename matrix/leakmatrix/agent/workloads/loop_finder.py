"""Tells a probe from a script, and finds a script's loop. The Python under test parses it, so its syntax is known."""

import ast

from ..channel import Refusal

MYPY = False
if MYPY:
    from typing import Any, Iterator

LOOPS = ("For", "AsyncFor", "While")
FUNCTIONS = ("FunctionDef", "AsyncFunctionDef")
SCOPES = FUNCTIONS + ("ClassDef", "Lambda")
BLOCKS = ("If", "With", "AsyncWith", "Try", "TryStar", "TryExcept", "TryFinally")
STARTERS = ("run", "run_until_complete", "Fire")


def kind(node):
    # type: (Any) -> str
    """By name, since the classes differ between Pythons."""
    return type(node).__name__


def statements(body):
    # type: (list[Any]) -> Iterator[Any]
    """Also those inside `if`, `with` and `try`, but not those that handle errors or clean up."""
    for statement in body:
        if kind(statement) in BLOCKS:
            for inner in statements(statement.body + getattr(statement, "orelse", [])):
                yield inner
        else:
            yield statement


def nodes_in(node, not_into=SCOPES):
    # type: (Any, tuple[str, ...]) -> Iterator[Any]
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if kind(node) not in not_into:
            pending.extend(reversed(list(ast.iter_child_nodes(node))))


def is_probe(module):
    # type: (Any) -> bool
    """A script may have a `step` too: a counter, or a function that its endless loop calls."""
    top = list(statements(module.body))
    if any(kind(each) == "While" and is_constant(each.test) and not has_exit(each) for each in top):
        return False
    return any(defines_step(node) for each in module.body for node in nodes_in(each, SCOPES + LOOPS))


def defines_step(node):
    # type: (Any) -> bool
    if kind(node) in FUNCTIONS and node.name == "step":
        positional = len(getattr(node.args, "posonlyargs", [])) + len(node.args.args)
        return bool(node.decorator_list) or positional - len(node.args.defaults) <= 1
    if kind(node) in ("Assign", "AnnAssign"):
        targets = node.targets if kind(node) == "Assign" else [node.target]
        names = [each for target in targets for each in nodes_in(target) if kind(each) == "Name" and each.id == "step"]
        return bool(names) and not is_constant(node.value)
    return kind(node) == "alias" and (node.asname or node.name) == "step"


def is_constant(node):
    # type: (Any) -> bool
    return kind(node) in ("Constant", "Num", "NameConstant") or getattr(node, "id", "") in ("True", "None")


def has_exit(loop):
    # type: (Any) -> bool
    return any(kind(node) == "Break" for node in nodes_in(loop))


def find_loop(module, line=0):
    # type: (Any, int) -> Any
    """None if the script has no loop."""
    if not line:
        functions = {each.name: each for each in statements(module.body) if kind(each) in FUNCTIONS}
        return last_loop(module.body, functions)
    loops = sorted((node for node in ast.walk(module) if kind(node) in LOOPS), key=lambda loop: loop.lineno)  # type: Any
    for loop in loops:
        if loop.lineno == line:
            return loop
    lines = ", ".join(str(loop.lineno) for loop in loops[:20])
    raise Refusal(
        "raised", "no loop starts on line %d. %s" % (line, "Loops start on: " + lines if loops else "It has none")
    )


def last_loop(body, functions):
    # type: (list[Any], dict[str, Any]) -> Any
    """A loop in a helper, such as one that prints a table, counts only if there is no other."""
    best = in_helper = None
    for outer in body:
        inner = list(statements([outer]))
        starts_here = is_main_guard(outer) and not any(kind(each) in LOOPS for each in inner)
        for statement in inner:
            if kind(statement) in LOOPS:
                best = statement
                continue
            for name, is_start in called(statement, functions):
                others = {other: each for other, each in functions.items() if other != name}
                loop = last_loop(functions[name].body, others)
                if loop and (is_start or starts_here):
                    best, starts_here = loop, starts_here and not is_start
                in_helper = loop if loop and not (in_helper and only_prints(loop)) else in_helper
    return best or in_helper


def only_prints(loop):
    # type: (Any) -> bool
    return all(
        kind(each) == "Print" or (kind(each) == "Expr" and kind(each.value) == "Call" and callee(each.value) == "print")
        for each in loop.body
    )


def other_loops(module, chosen):
    # type: (Any, Any) -> list[int]
    """The lines of the outermost ones, in any function too."""
    outermost = [node for node in nodes_in(module, LOOPS) if kind(node) in LOOPS]
    return [loop.lineno for loop in outermost if chosen not in ast.walk(loop) and not only_prints(loop)]


def called(statement, functions):
    # type: (Any, dict[str, Any]) -> Iterator[tuple[str, bool]]
    """The script's own functions that this calls, and whether that is how a script is started."""
    calls = [node for node in nodes_in(statement) if kind(node) == "Call"]
    has_starter = any(callee(call) in STARTERS and callee(call) not in functions for call in calls)
    for call in calls:
        passed = [getattr(each, "id", "") for each in call.args] if callee(call) in STARTERS else []
        for name in [getattr(call.func, "id", "")] + passed:
            if name in functions:
                yield name, has_starter or name == "main"


def callee(call):
    # type: (Any) -> str
    return str(getattr(call.func, "attr", "") or getattr(call.func, "id", ""))


def is_main_guard(statement):
    # type: (Any) -> bool
    return kind(statement) == "If" and any(getattr(node, "id", "") == "__name__" for node in ast.walk(statement.test))


def runs_something(module):
    # type: (Any) -> bool
    """A file of definitions alone is a probe whose `step` is missing or misspelt, and must not pass for clean."""
    top = list(statements(module.body))
    nodes = [node for statement in module.body for node in nodes_in(statement)]
    if any(kind(each) == "Print" or (kind(each) == "Expr" and kind(each.value) == "Call") for each in top):
        return not any(kind(each) in FUNCTIONS and each.name == "setup" for each in top) or uses_own_function(nodes)
    has_functions = any(kind(node) in FUNCTIONS for node in nodes)
    return uses_own_function(nodes) if has_functions else any(kind(node) == "Call" for node in nodes)


def uses_own_function(nodes):
    # type: (list[Any]) -> bool
    names = {node.name for node in nodes if kind(node) in FUNCTIONS + ("ClassDef",)}
    return any(kind(node) == "Name" and node.id in names for node in nodes)
