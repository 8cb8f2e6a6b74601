"""Each round adds to one shape of holder, which the first argument names. The host is told where paths start."""

import collections
import ctypes
import gc
import json
import os
import sys

ROUND = 100
kept, spare = [], [[None, None]]
state = {"jobs": collections.deque(), "stack": [], "head": None, "old": [b"", None], "inner": {"kept": kept}}
by_user = {user: [] for user in range(ROUND)}


def entry():
    return [bytes(1000), None]


def through_a_deque():
    state["jobs"].extend(entry() for _ in range(ROUND))
    while state["jobs"]:
        kept.append(state["jobs"].popleft())


def through_a_list():
    state["stack"].extend(entry() for _ in range(len(state["stack"]), 10 * ROUND))
    state["stack"][-ROUND:] = [entry() for _ in range(ROUND)]
    for _ in range(ROUND):
        kept.append(state["stack"].pop())


def in_many_lists():
    for each in by_user.values():
        each.append(entry())


def lengthen(links):
    for _ in range(links):
        state["head"] = [bytes(1000), state["head"]]


def chain_with_an_old_link():
    lengthen(ROUND - 5)
    if rounds == 1:
        link = state.pop("old")
        link[1], state["head"], state["old"] = state["head"], link, None
    lengthen(5)


def chain_with_an_old_head():
    lengthen(ROUND)
    if rounds == 1:
        spare[0][1] = state["head"]
        state["head"] = spare.pop()


def chain_with_a_stale_pointer():
    """malloc gives a tuple of one item a word more than it needs."""
    lengthen(ROUND // 2)
    spare.append((rounds,))
    ctypes.c_size_t.from_address(id(spare[-1]) + spare[-1].__sizeof__()).value = id(state["head"])
    lengthen(ROUND // 2)


with open(sys.argv[2], "w") as file:
    json.dump({"roots": [id(state), id(by_user), id(spare)], "kept": id(kept), "state": id(state)}, file)
rounds = 0
while os.read(0, 1):
    globals()[sys.argv[1]]()
    rounds += 1
    gc.collect()
    os.write(1, b".")
