"""Grows in every way that a path must be found through, by one round for each byte on its input."""

import collections
import ctypes
import functools
import gc
import os
import queue
import types

libc = ctypes.CDLL(None)
libc.calloc.restype = None


class Item:
    def __init__(self):
        self.payload = bytes(300)


class Registry:
    FINISHED = []  # noqa: RUF012

    def __init__(self):
        self.name, self.sessions = "", {}


class Slotted:
    __slots__ = ("inner", "other")


class Request:
    pass


class Loop:
    def __init__(self):
        self.itself = self


def make_hook():
    before, seen = 0, set()
    return lambda item: seen.add(item) or before


def remember(item, kept=[]):  # noqa: B006
    kept.append(item)


@functools.lru_cache(5000)
def load(key):
    return Item()


def collector():
    gathered = []
    while True:
        gathered.append((yield))


plain, exposed, slotted, hook, generator = Registry(), Registry(), Slotted(), make_hook(), collector()
vars(exposed)
slotted.inner = collections.deque(maxlen=6000)
next(generator)
JOBS, TEXT, CHAIN, größe = queue.Queue(7000), "", None, []
BY_USER = {"".join(["CAN", "ARY"]): []}
SETTINGS = types.SimpleNamespace(**{"".join(["CAN", "ARY_name"]): []})


def step(number, history):
    global TEXT, CHAIN
    Registry.FINISHED.append(Item())
    plain.sessions[f"CANARY{number}"] = Item()
    exposed.sessions[number] = Item()
    slotted.inner.append(Item())
    hook(Item())
    remember(Item())
    load(number)
    generator.send(Item())
    history.append(Item())
    JOBS.put(Item())
    größe.append(Item())
    next(iter(BY_USER.values())).append(Item())
    next(iter(vars(SETTINGS).values())).append(Item())
    TEXT += "x" * 300
    CHAIN = (bytes(300), CHAIN)
    Loop()
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(Request()))
    libc.calloc(1, 1000)


def main():
    gc.disable()
    history, number = [], 0
    while os.read(0, 1):
        for _ in range(100):
            number += 1
            step(number, history)
        os.write(1, b".")


main()
