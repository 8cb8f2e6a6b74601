"""Finds who holds each block, and writes the path to it as Python would, such as app.SPANS[...].

A path is made only of names from the program's code. A dictionary's key may be a user's data, so none is ever shown.
"""

import re
from functools import cached_property
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from leakmatrix.snapshot.cuts import ROOT
from leakmatrix.snapshot.graph import Graph, Nodes, slices
from leakmatrix.snapshot.memory import PAGE, WORD
from leakmatrix.snapshot.objects import TAG_BITS, Frame, Objects
from leakmatrix.snapshot.python_types import COLLECTIONS, DICT, GENERATORS, LRU_CACHE, OWN_NOTHING
from leakmatrix.snapshot.tree import UNREACHED, Tree

ITEM = "[...]"
HEAD_START = 8  # the levels that the user's modules are followed for before the libraries' are
MOST_HOPS = 48  # further than a holder is looked for
FIRST_NAMES = 16  # `__name__` and `__file__` are among a module's first
MOST_FRAME_PAGES, SAMPLE_ITEMS, MOST_CANDIDATES = 4096, 200, 32
FRAME_IN_GENERATOR = range(48, 128, WORD)
SITE = re.compile(r".*/(?:site|dist)-packages(?=/)")
STANDARD = re.compile(r"/lib(?:64)?/python\d\.\d+/|^[^/]*$")


class Module(NamedTuple):
    name: str
    file: str  # empty if it is built in

    @property
    def site(self) -> str:
        """The folder that it was installed in; empty if it was not."""
        return match[0] if (match := SITE.match(self.file)) else ""

    @property
    def is_standard(self) -> bool:
        return self.name != "__main__" and not self.site and bool(STANDARD.search(self.file))

    @property
    def label(self) -> str:
        stem = PurePosixPath(self.file).stem
        return stem if self.name == "__main__" and stem.isidentifier() else self.name


class Path(NamedTuple):
    text: str
    keeper: Module | None  # whose code has the last object on the path, passing over the standard library's


class Paths:
    """Modules are followed first, then running frames, and only then what C code keeps."""

    def __init__(self, graph: Graph, objects: Objects, tree: Tree) -> None:
        self._graph, self._objects, self._tree = graph, objects, tree
        self._modules: dict[int, Module] = {}  # by the node of the module, and of its dictionary
        self._variables: dict[int, Path] = {}  # by the node of a running frame's value
        self._follow_modules()
        self._follow_frames()

    @property
    def modules(self) -> set[Module]:
        return set(self._modules.values())

    def _follow_modules(self) -> None:
        graph = self._graph
        for node in graph.objects("module").tolist():
            namespace = self._objects.namespace(graph.address(node))
            if module := self._module_of(namespace):
                self._modules[node] = self._modules[self._node(namespace)] = module
        # Each is a root from the start, so that no path leads through one module into another.
        roots = np.array(list(self._modules), np.int64)
        self._tree.parents[roots] = roots
        is_own = [each.name == "__main__" or not (each.site or each.is_standard) for each in self._modules.values()]
        for some, levels in (
            (roots[np.array(is_own, np.bool_)], HEAD_START),
            (roots[~np.array(is_own, np.bool_)], None),
        ):
            self._tree.parents[some] = UNREACHED
            self._tree.add_roots(some)
            self._tree.spread(levels)

    def _module_of(self, namespace: int) -> Module | None:
        objects = self._objects
        named = objects.named(objects.items(namespace, FIRST_NAMES)) if namespace else {}
        name, file = (objects.text(named.get(key, 0)) for key in ("__name__", "__file__"))
        return Module(name, file) if name else None

    def _follow_frames(self) -> None:
        graph, roots = self._graph, np.flatnonzero(self._graph.are(ROOT))
        if self._objects.layout.has_frame_objects:
            seen = graph.owned_by(roots)
            self._tree.add_roots(seen[graph.types.are("frame")[graph.type_numbers[seen]]])
            self._tree.spread()
            return
        # A call that has returned leaves its frame behind, after those that are running. So earlier ones go first.
        for frame in self._frames_in(roots):
            nodes = graph.nodes_at(list(frame.variables))
            for node, address in zip(nodes.tolist(), frame.variables, strict=True):
                if graph.type_numbers[node] and graph.address(node) == address and self._tree.parents[node] < 0:
                    self._variables[node] = self._to_variable(frame, address)
                    self._tree.add_roots(np.array([node]))
            self._tree.spread()

    def _frames_in(self, roots: Nodes) -> list[Frame]:
        graph, is_code, pages = self._graph, self._graph.types.are("code"), set()
        for sources, edges in graph.edges_from(roots):
            pages.update(graph.starts[sources[is_code[graph.type_numbers[np.maximum(edges, 0)]]]].tolist())
        found = []
        for page in sorted(pages)[:MOST_FRAME_PAGES]:
            nodes = graph.nodes_at(np.frombuffer(graph.space.read(page, PAGE), np.int64) & ~TAG_BITS)
            for place in np.flatnonzero(is_code[graph.type_numbers[nodes]]).tolist():
                found.append(self._objects.frame(page + place * WORD - self._objects.layout.frame_code))
        return [frame for frame in found if frame]

    def _to_variable(self, frame: Frame, value: int) -> Path:
        module = self._modules.get(self._node(frame.globals)) or self._module_of(frame.globals)
        name = frame.variables.get(value) or self._unnamed(self._node(value))
        return Path(f"{module.label + '.' if module else ''}{frame.function}().{name}", module)

    def is_namespace(self, node: int) -> bool:
        """A dictionary of attributes, as against a collection."""
        parent, address = self.parent(node), self._graph.address(node)
        if node in self._modules or not self._graph.type_numbers[parent]:
            return node in self._modules
        owner = self._graph.address(parent)
        if self._kind(parent) == "type":
            return address == self._graph.space.word(owner + DICT * WORD)
        return address == self._objects.namespace(owner)

    def parent(self, node: int) -> int:
        return int(self._tree.parents[node])

    def is_stale(self, node: int) -> bool:
        """Its parent does not hold it, and has only a pointer that was left behind."""
        return not self._objects.may_hold(self._graph.address(self.parent(node)), self._graph.address(node))

    def owner(self, node: int) -> int:
        """The object whose attribute or item it is."""
        parent = self.parent(node)
        return self.parent(parent) if self.is_namespace(parent) else parent

    def items(self, node: int) -> Nodes:
        """A sample of the objects that it holds itself."""
        graph, found, todo = self._graph, set[int](), [node]
        while todo and len(found) < SAMPLE_ITEMS:
            first, end = graph.first_edges[(each := todo.pop()) : each + 2]
            parts = graph.edges[first : end : (end - first) // SAMPLE_ITEMS | 1]
            new = {part for part in parts[parts > 0].tolist() if self.parent(part) == node} - found
            found |= new
            todo += [part for part in new if not graph.type_numbers[part]]
        return np.array(list(found), np.int64)

    def to(self, node: int) -> Path:
        chain = [node]
        while not (start := self._start(chain)):
            chain.insert(0, self._true_parent(chain))
        text, keeper = start
        for parent, child in pairwise(chain):
            text += self._label(parent, child)
            keeper = self._maker(parent) or keeper
        return Path(text, keeper)

    def _true_parent(self, chain: list[int]) -> int:
        """Of its first node. The tree's may have only a stale pointer to it, and is then replaced."""
        graph, node = self._graph, chain[0]
        if self.is_stale(node):
            places = [
                part.start + np.flatnonzero(np.isin(graph.edges[part], (node, ~node)))
                for part in slices(len(graph.edges))
            ]
            for source in graph.sources_of(np.concatenate(places)[:MOST_CANDIDATES]).tolist():
                owner = source if graph.type_numbers[source] else self.parent(source)
                is_object = owner > 0 and graph.type_numbers[owner] and self._kind(owner) not in OWN_NOTHING
                if (
                    is_object
                    and self._is_rooted(owner, node)
                    and self._objects.may_hold(*map(graph.address, (owner, node)))
                ):
                    self._tree.parents[node] = owner
                    break
        return self.parent(node)

    def _is_rooted(self, node: int, avoided: int) -> bool:
        while node not in (avoided, UNREACHED) and self.parent(node) != node:
            node = self.parent(node)
        return node not in (avoided, UNREACHED)

    def _start(self, chain: list[int]) -> Path | None:
        """The name of its first node, if that has one. A frame is taken off the chain, and its variable named."""
        graph, node = self._graph, chain[0]
        address, kind = graph.address(node), self._kind(node)
        if module := self._modules.get(node):
            return Path(module.label, module)
        if kind == "type":
            module_name, name = self._objects.class_name(address)
            module = self._by_name.get(module_name)
            return Path(f"{module.label if module else module_name}.{name}", module)
        if kind in ("frame", *GENERATORS) and len(chain) > 1 and (frame := self._frame(address, kind)):
            del chain[0]
            return self._to_variable(frame, graph.address(chain[0]))
        parent = self.parent(node)
        if len(chain) > MOST_HOPS:
            return Path(self._unnamed(node), None)
        if parent != node and graph.type_numbers[parent]:
            return None
        library = graph.space.library_at(int(graph.starts[parent])) if parent != node else None
        where = f" in {PurePosixPath(library.name).name}" if library else ""
        return self._variables.get(node) or Path(self._unnamed(node) + where, None)

    def _frame(self, address: int, kind: str) -> Frame | None:
        if self._objects.layout.has_frame_objects:
            return self._objects.frame(address) if kind == "frame" else None
        return next(filter(None, (self._objects.frame(address + offset) for offset in FRAME_IN_GENERATOR)), None)

    def _label(self, parent: int, child: int) -> str:
        graph, objects, kind = self._graph, self._objects, self._kind(parent)
        address, wanted = graph.address(parent), graph.address(child)
        if kind in ("cell", LRU_CACHE) or self.is_namespace(child):
            return ""
        if self.is_namespace(parent):
            items = objects.items(address)
            is_code = parent in self._modules or self._kind(self.parent(parent)) == "type"
        else:
            items, is_code = objects.attributes(address), False
        items = list(items)
        if self.is_namespace(parent) and all(value != wanted for _, value in items):
            wanted = self._successor(parent, child, [value for _, value in items]) or wanted
        for key, value in items:
            if value == wanted and (is_code or self._is_in_code(key)) and (name := objects.text(key)).isidentifier():
                return f".{name}"
        if name := next((name for name, value in objects.members(address) if value == wanted), ""):
            return "" if name == "__closure__" else f".{name}"
        if kind == "function" and self._kind(child) == "tuple":
            return ".__defaults__"
        if kind == "tuple" and self._kind(child) == "cell":
            return self._closure_label(parent, wanted)
        return ITEM if kind in COLLECTIONS and not self.is_namespace(parent) else f".{self._unnamed(child)}"

    def _successor(self, namespace: int, child: int, values: list[int]) -> int:
        """Its variable has been bound anew since the snapshot: to the one value of its type that was not there."""
        graph = self._graph
        kind = graph.types[graph.type_numbers[child]].address
        alike = [value for value in values if graph.space.word(value + WORD) == kind]
        new = [value for value in alike if self.parent(self._node(value)) != namespace]
        return new[0] if len(new) == 1 else 0

    def _closure_label(self, cells: int, cell: int) -> str:
        """A function's last variables are those of its closure."""
        parts = self._graph.owned_by(self._tree.parents[[cells]]).tolist()
        code = next((self._graph.address(part) for part in parts if self._kind(part) == "code"), 0)
        names = self._objects.variable_names(code) if code else []
        addresses = self._objects.tuple_items(self._graph.address(cells))
        return f".<closure>.{dict(zip(addresses[::-1], names[::-1], strict=False)).get(cell, '<cell>')}"

    def _is_in_code(self, string: int) -> bool:
        """An attribute's name can come from data too, by `setattr`. One that is in no block is the interpreter's."""
        node = self._node(string)
        return not self._graph.type_numbers[node] or node in self._strings_in_code

    @cached_property
    def _strings_in_code(self) -> Nodes:
        graph = self._graph
        parts = graph.owned_by(graph.objects("code"))
        return graph.owned_by(parts[graph.types.are("tuple")[graph.type_numbers[parts]]])

    @cached_property
    def _by_name(self) -> dict[str, Module]:
        return {module.name: module for module in self._modules.values()}

    def _maker(self, node: int) -> Module | None:
        """The module of an instance's class, unless it is the standard library's."""
        kind = self._graph.types[self._graph.type_numbers[node]]
        module = self._by_name.get(self._objects.class_name(kind.address)[0])
        return module if module and kind.kind != "type" and not module.is_standard else None

    def _unnamed(self, node: int) -> str:
        return f"<{self._graph.types[self._graph.type_numbers[node]].name.rpartition('.')[2]}>"

    def _kind(self, node: int) -> str:
        return self._graph.types[self._graph.type_numbers[node]].kind

    def _node(self, address: int) -> int:
        return int(self._graph.nodes_at([address])[0])
