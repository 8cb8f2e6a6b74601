"""What the text of a loop says: whether it only counts, what ends it, and what is done with what it fills."""

import ast

from .syntax import FUNCTIONS, LOOPS, SCOPES, callee, is_constant, is_stored, kind, last_name, nodes_in

MYPY = False
if MYPY:
    from typing import Any, Iterator

ADDING = ("add", "append", "appendleft", "extend", "insert", "put", "put_nowait", "setdefault", "update")
# These only report on a container, or drop it.
REPORTING = ("asizeof", "clear", "getsizeof", "len", "pprint", "print")
# A function that is decorated with one of these, or passed to one, is compiled from its bytecode.
COMPILERS = ("cfunc", "compile", "guvectorize", "jit", "jitclass", "kernel", "njit", "stencil", "vectorize")


def loops_in(module):
    # type: (Any) -> Iterator[tuple[Any, Any]]
    """Each loop that may be rewritten, with the function or module that it is in."""
    calls = [node for node in nodes_in(module, ()) if callee(node) in COMPILERS]
    compiled = {last_name(each) for call in calls for each in call.args}
    scopes = [module]
    for scope in scopes:
        for node in (node for statement in scope.body for node in nodes_in(statement)):
            if kind(node) in LOOPS:
                yield node, scope
            elif kind(node) in FUNCTIONS + ("ClassDef",) and node.name not in compiled:
                decorators = {callee(each) or last_name(each) for each in node.decorator_list}
                scopes.extend([] if decorators.intersection(COMPILERS) else [node])


def facts_of(loop, scope, module):
    # type: (Any, Any, Any) -> dict[str, Any]
    """Fields of `leakmatrix.own_run.Loop`."""
    inside = set(ast.walk(loop))
    later = {node for node in ast.walk(scope) if getattr(node, "lineno", 0) > loop.lineno} - inside
    used = set(uses(module)) - inside
    return {
        "source": source_of(loop),
        "yields": any(kind(node) in ("Yield", "YieldFrom") for node in nodes_in(loop)),
        "only_prints": only_prints(loop),
        "is_in_constructor": getattr(scope, "name", "") == "__init__",
        "ends_by": sorted({last_name(node) for test in exit_tests(loop) for node in ast.walk(test)} - {""}),
        "used_after": sorted(set(map(last_name, used & later))),
        "used_elsewhere": sorted(set(map(last_name, used))),
    }


def source_of(loop):
    # type: (Any) -> str
    """Whether a `for` loop counts shows only when it runs."""
    if kind(loop) != "While":
        is_indexing = any(callee(node) == "len" for node in ast.walk(loop.iter)) or slices_by(loop.target, loop)
        return "indexes" if is_indexing else "items"
    if is_constant(loop.test) and not any(exits(loop.body)):
        return "endless"
    return "count" if is_counting_while(loop) else "condition"


def is_counting_while(loop):
    # type: (Any) -> bool
    """As `while i < 50`, where each pass adds a number to `i`, and nothing else in the loop changes either side."""
    test = loop.test
    if kind(test) != "Compare" or len(test.ops) > 1 or kind(test.ops[0]) not in ("Lt", "LtE", "Gt", "GtE"):
        return False
    if any(kind(node) in ("Call", "Subscript") for node in ast.walk(test)):
        return False
    names = set(map(last_name, ast.walk(test))) - {""}
    stores = [node for node in nodes_in(loop) if is_stored(node) and last_name(node) in names]
    return len(stores) == 1 and stores[0] in map(counter_of, loop.body) and not slices_by(stores[0], loop)


def slices_by(counter, loop):
    # type: (Any, Any) -> bool
    """Past the end, `rows[i : i + 8]` is empty, and the loop would do no work."""
    bounds = (node for each in nodes_in(loop) if kind(each) == "Slice" for node in ast.walk(each))
    return kind(counter) == "Name" and any(getattr(node, "id", "") == counter.id for node in bounds)


def counter_of(statement):
    # type: (Any) -> Any
    """The target of `i += 1`, or of `i = i + 1`."""
    target, operator, amount = increment(statement)
    return target if kind(operator) in ("Add", "Sub") and is_constant(amount) else None


def increment(node):
    # type: (Any) -> tuple[Any, Any, Any]
    if kind(node) == "AugAssign":
        return node.target, node.op, node.value
    if kind(node) == "Assign" and kind(node.value) == "BinOp":
        target = node.targets[0]
        if last_name(node.value.left) == last_name(target) != "":
            return target, node.value.op, node.value.right
    return None, None, None


def exits(nodes, is_in_inner_loop=False):
    # type: (Any, bool) -> Iterator[Any]
    for node in nodes:
        is_break = kind(node) == "Break" and not is_in_inner_loop
        if is_break or kind(node) in ("Return", "Raise") or callee(node) in ("exit", "quit"):
            yield node
        elif kind(node) not in SCOPES:
            for each in exits(ast.iter_child_nodes(node), is_in_inner_loop or kind(node) in LOOPS):
                yield each


def exit_tests(loop):
    # type: (Any) -> list[Any]
    ways_out = set(exits(loop.body))
    guards = [node for node in nodes_in(loop) if kind(node) == "If" and ways_out.intersection(ast.walk(node))]
    tests = [node.test for node in guards] + ([loop.test] if kind(loop) == "While" else [])
    # `len(rows) < 100` limits `rows`, and `key in seen` does not limit `seen`.
    return [node for test in tests for node in ast.walk(test) if callee(node) in ("len", "qsize", "full")]


def only_prints(loop):
    # type: (Any) -> bool
    return all(map(prints, loop.body)) and all(map(is_plain, (node for each in loop.body for node in ast.walk(each))))


def prints(node):
    # type: (Any) -> bool
    return kind(node) == "Print" or (kind(node) == "Expr" and callee(node.value) in ("print", "sleep"))


def is_plain(node):
    # type: (Any) -> bool
    return kind(node) != "Call" or callee(node) in REPORTING + ("format", "join", "repr", "round", "sleep", "str")


def uses(node):
    # type: (Any) -> Iterator[Any]
    """The names that are read, other than to add to them or to report on them."""
    if callee(node) in REPORTING or kind(node) == "Print" or (kind(node) in LOOPS and only_prints(node)):
        return
    if last_name(node) and not is_stored(node):
        yield node
    for child in node.args if callee(node) in ADDING else ast.iter_child_nodes(node):
        for each in () if is_stored(child) else uses(child):
            yield each


def line_that_adds_to(name, tree):
    # type: (str, Any) -> int
    lines = [node.lineno for node in ast.walk(tree) if last_name(added_to(node)) == name]  # type: ignore[attr-defined]
    return min(lines) if lines else 0


def added_to(node):
    # type: (Any) -> Any
    if callee(node) in ADDING:
        target = getattr(node.func, "value", None)
    else:
        target = node if kind(node) == "Subscript" and is_stored(node) else increment(node)[0]
    while kind(target) == "Subscript":
        target = target.value  # type: ignore[union-attr]
    return target
