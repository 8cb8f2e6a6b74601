"""Writes the path from a root to an object as Python would, such as app.SPANS[...]."""

import collections
import re
import types

from ..paths import as_text
from .caches import LRU_CACHE
from .object_graph import NO_PARENT, namespace, type_name

MYPY = False
if MYPY:
    from typing import Any

    from .object_graph import ObjectTree

ITEM, AND_SO_ON = "[...]", "..."
FEW_ITEMS, MOST_LABELS = 16, 16
# A key may be a user's data. One that reads like a field's name is taken to be one.
FIELD_NAME = re.compile(r"[A-Za-z_]{1,24}\Z")
COLLECTIONS = (dict, list, tuple, set, frozenset, collections.deque)
OF_FUNCTIONS = ("__closure__", "__defaults__", "__self__", "__func__", "cell_contents")
SPECIAL_ATTRIBUTES = OF_FUNCTIONS + ("gi_frame", "cr_frame", "__traceback__")


class Paths(object):
    def __init__(self, tree, module_names):
        # type: (ObjectTree, set[int]) -> None
        self.tree = tree
        self.module_names = module_names  # the ids of the modules' dictionaries
        self.known = {}  # type: dict[int, tuple[str, ...]]

    def to_object(self, index):
        # type: (int) -> str
        return as_text("".join(self.labels(index)))

    def what_grows(self, index, largest_new_child):
        # type: (int, int | None) -> int
        """A collection holds its items. Where one attribute or item is replaced by a larger one, that is named."""
        is_large = self.is_collection(index) and len(self.tree.objects[index]) > FEW_ITEMS
        return index if largest_new_child is None or is_large else largest_new_child

    def to_contents(self, index):
        # type: (int) -> str
        path = self.to_object(index)
        return path + ITEM if self.is_collection(index) and not path.endswith(AND_SO_ON) else path

    def is_collection(self, index):
        # type: (int) -> bool
        return isinstance(self.tree.objects[index], COLLECTIONS) and not self.is_namespace(index)

    def labels(self, index):
        # type: (int) -> tuple[str, ...]
        unnamed, parents = [], self.tree.parents
        while index not in self.known and parents[index] != NO_PARENT:
            unnamed.append(index)
            index = parents[index]
        labels = self.known.get(index) or (self.tree.root_names[index],)
        for index in reversed(unnamed):
            if labels[-1] != AND_SO_ON:
                label = self.label(parents[index], index)
                is_chain = len(labels) > MOST_LABELS or (label == labels[-1] and label.startswith("."))
                labels += (AND_SO_ON if is_chain else label,) if label else ()
            self.known[index] = labels
        return labels

    def is_namespace(self, index):
        # type: (int) -> bool
        item, parent = self.tree.objects[index], self.tree.parents[index]
        if type(item) is not dict or parent == NO_PARENT:
            return id(item) in self.module_names
        owner = self.tree.objects[parent]
        return isinstance(owner, type) or namespace(owner) is item

    def label(self, parent_index, index):
        # type: (int, int) -> str
        parent, child = self.tree.objects[parent_index], self.tree.objects[index]
        if self.is_namespace(index) or type(parent) is LRU_CACHE:
            return ""
        is_namespace = self.is_namespace(parent_index)
        for name, value in list((parent if is_namespace else namespace(parent)).items()):
            if value is child:
                return ".%s" % (name,)
        if isinstance(parent, COLLECTIONS):
            return item_label(parent, child)
        return attribute_label(parent, child)


def item_label(parent, child):
    # type: (Any, Any) -> str
    if type(parent) in (list, tuple) and len(parent) <= FEW_ITEMS:
        return next(("[%d]" % place for place, item in enumerate(parent) if item is child), ITEM)
    if type(parent) is dict and len(parent) <= FEW_ITEMS:
        for key, value in list(parent.items()):
            if value is child and isinstance(key, str) and FIELD_NAME.match(key):
                return "[%r]" % key
    return ITEM


def attribute_label(parent, child):
    # type: (Any, Any) -> str
    """Only attributes that C code reads are tried, since a property may do anything."""
    for base in type(parent).__mro__:
        for name, member in vars(base).items():
            is_special = name in SPECIAL_ATTRIBUTES and isinstance(member, types.GetSetDescriptorType)
            try:
                if (is_special or isinstance(member, types.MemberDescriptorType)) and member.__get__(parent) is child:
                    return "." + name
            except Exception:
                continue
    return ".<%s>" % type_name(type(child)).rpartition(".")[2]
