"""Places where a value is kept and can be replaced: items, attributes, cells, local variables and constants."""

import ctypes
import sys
import types
from functools import partial

from .object_graph import namespace, running_frames

MYPY = False
if MYPY:
    from typing import Any, Callable, Iterator

replaced_constants = {}  # type: dict[int, Any]  # running code may have borrowed them


class Place(object):
    def __init__(self, name, read, write):
        # type: (Any, Callable[[], Any], Callable[[Any], Any]) -> None
        self.name, self.read, self.write = name, read, write

    def value(self):
        # type: () -> Any
        try:
            return self.read()
        except (LookupError, AttributeError, ValueError):  # it has been deleted
            return None


def item(container, key):
    # type: (Any, Any) -> Place
    return Place(key, partial(container.__getitem__, key), partial(container.__setitem__, key))


def cell(name, holder):
    # type: (str, Any) -> Place
    def write(value):
        # type: (Any) -> None
        ctypes.pythonapi.PyCell_Set(ctypes.py_object(holder), ctypes.py_object(value))

    return Place(name, lambda: holder.cell_contents, write)


def tuple_item(values, index, name=""):
    # type: (tuple[Any, ...], int, str) -> Place
    """Changed in place, since a running function goes on using the constants that it started with."""

    def write(value):
        # type: (Any) -> None
        old = ctypes.py_object(values[index])
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(value))
        address = id(values) + tuple.__basicsize__ + index * tuple.__itemsize__
        ctypes.c_void_p.from_address(address).value = id(value)
        if type(old.value) in (int, float):
            replaced_constants[id(old.value)] = old.value
        ctypes.pythonapi.Py_DecRef(old)

    return Place(name, lambda: values[index], write)


def local(frame, name):
    # type: (Any, str) -> Place
    def write(value):
        # type: (Any) -> None
        frame.f_locals[name] = value
        if sys.version_info < (3, 13):  # later, f_locals writes through
            ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)

    return Place(name, lambda: frame.f_locals[name], write)


def locals_of(frame):
    # type: (Any) -> list[Place]
    return [] if frame.f_locals is frame.f_globals else [local(frame, name) for name in list(frame.f_locals)]


def inside(owner):
    # type: (Any) -> Iterator[Place]
    """Its items or attributes, without running any of its code."""
    kind = type(owner)
    if kind is dict or kind is list:
        for key in list(owner) if kind is dict else range(len(owner)):
            yield item(owner, key)
    elif issubclass(kind, type):
        for name in list(vars(owner)):
            yield Place(name, partial(vars(owner).__getitem__, name), partial(setattr, owner, name))
    elif kind.__name__ == "cell":
        yield cell("", owner)
    else:
        names = namespace(owner)
        for name in list(names):
            yield item(names, name)
        if isinstance(owner, BaseException):  # one that is raised again and again keeps every traceback
            yield Place(
                "__traceback__", partial(getattr, owner, "__traceback__"), partial(setattr, owner, "__traceback__")
            )
        for base in kind.__mro__:
            for name, member in list(vars(base).items()) if "__slots__" in vars(base) else ():
                if isinstance(member, types.MemberDescriptorType):
                    yield Place(name, partial(member.__get__, owner), partial(member.__set__, owner))


def place_of(value, owner):
    # type: (Any, Any) -> Place | None
    """With no owner, among the local variables of running functions."""
    places = (each for frame in running_frames() for each in locals_of(frame)) if owner is None else inside(owner)
    return next((place for place in places if place.value() is value), None)
