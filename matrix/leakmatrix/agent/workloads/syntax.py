"""Reads syntax trees. The Python under test parses them, so its syntax is known."""

import ast

MYPY = False
if MYPY:
    from typing import Any, Iterator

LOOPS = ("For", "AsyncFor", "While")
FUNCTIONS = ("FunctionDef", "AsyncFunctionDef")
SCOPES = FUNCTIONS + ("ClassDef", "Lambda")
BLOCKS = ("If", "With", "AsyncWith", "Try", "TryStar", "TryExcept", "TryFinally")


def parse(source, path):
    # type: (Any, str) -> Any
    return compile(source, path, "exec", ast.PyCF_ONLY_AST, True)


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


def last_name(node):
    # type: (Any) -> str
    """`rows` of `rows` and of `self.rows`."""
    return str(getattr(node, "attr", "") or getattr(node, "id", ""))


def callee(node):
    # type: (Any) -> str
    return last_name(node.func) if kind(node) == "Call" else ""


def is_constant(node):
    # type: (Any) -> bool
    return kind(node) in ("Constant", "Num", "NameConstant") or getattr(node, "id", "") in ("True", "None")


def is_stored(node):
    # type: (Any) -> bool
    return kind(getattr(node, "ctx", None)) == "Store"
