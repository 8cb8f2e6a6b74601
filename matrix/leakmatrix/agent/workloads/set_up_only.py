"""Notices a file that only sets its work up, as a module or a misspelt probe does. It must not pass for clean."""

import ast

from .probe_or_script import is_main_guard
from .syntax import FUNCTIONS, LOOPS, callee, is_stored, kind, last_name, nodes_in, statements

MYPY = False
if MYPY:
    from typing import Any

DEFINITIONS = FUNCTIONS + ("ClassDef",)
# These call a file's functions without naming them, as `unittest.main()` does.
RUNNERS = {"main", "globals", "locals", "Fire"}


def runs_something(module):
    # type: (Any) -> bool
    nodes = (node for statement in module.body for node in nodes_in(statement))
    return any(kind(node) in LOOPS + ("Call", "Print") for node in nodes)


def uncalled_work(module):
    # type: (Any) -> str
    """The function that holds a file's work, if nothing calls it. A script may leave a mere helper unused."""
    top, named = list(statements(module.body)), names_in(module)
    calls = "".join(ast.dump(each) for each in top if kind(each) == "Expr" and kind(each.value) == "Call")
    definitions = [each for each in top if kind(each) in DEFINITIONS]
    # A profiler is given its call as text.
    unused = [each for each in definitions if each.name not in named and each.name + "(" not in calls]
    plain = [each.name for each in unused if not each.decorator_list]
    is_idle = bool(definitions) and not runs_own_code(module, definitions)
    if is_idle and ("setup" in plain or not calls):
        return str((unused or definitions)[-1].name)
    if not definitions or any(map(is_main_guard, module.body)) or any(kind(each) == "While" for each in top):
        return ""
    if "step" in plain or top[-1] in unused:
        return "step" if "step" in plain else str(top[-1].name)
    if named & RUNNERS:
        return ""
    ends_in_a_value = kind(top[-1]) in ("Assign", "AnnAssign")
    # A decorator hands its function to a framework, which a last call may start.
    may_be_started = not ends_in_a_value and any(each.decorator_list for each in definitions)
    if is_idle and unused and not may_be_started:
        return str(unused[-1].name)
    return next(iter(waiting_for(top[-1], definitions, unused, named)), "") if ends_in_a_value else ""


def runs_own_code(module, definitions):
    # type: (Any, list[Any]) -> bool
    """Whether its top level has a loop, or uses one of its functions or classes."""
    own = {each.name for each in definitions}
    nodes = (node for statement in module.body for node in nodes_in(statement))
    return any(kind(node) in LOOPS or getattr(node, "id", "") in own for node in nodes)


def waiting_for(assignment, definitions, unused, named):
    # type: (Any, list[Any], list[Any], set[str]) -> list[str]
    """The uncalled functions for which a file's last statement prepares a value."""
    stored = {last_name(node) for node in ast.walk(assignment) if is_stored(node)}
    found = [each.name for each in unused if stored & names_in(each)]
    for made in definitions:
        if kind(made) == "ClassDef" and made.name == callee(assignment.value):
            methods = [each.name for each in made.body if kind(each) in FUNCTIONS]
            found += ["%s.%s" % (made.name, each) for each in methods if each not in named and each[0] != "_"]
    return found


def names_in(tree):
    # type: (Any) -> set[str]
    return set(map(last_name, ast.walk(tree)))
