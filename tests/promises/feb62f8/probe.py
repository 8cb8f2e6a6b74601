# /// script
# requires-python = ">=3.6"
# dependencies = []
# [tool.leakmatrix]
# devices = ["cpu"]
# budget = 60
# operation = "call"
# upstream = ["https://example.org/issues/1"]
# on-purpose = false
# ///
"""Uses all of the probe interface."""

import json
import os


def setup(ctx):
    if os.environ.get("DECLINE"):
        ctx.unavailable("declined")
    assert isinstance(ctx.version, str)
    return {"device": ctx.device, "calls": {"setup"}}


def step(state):
    state["calls"].add("step")


def sync(state):
    state["calls"].add("sync")


def teardown(state):
    with open("seen.json", "w") as stream:
        json.dump(dict(state, calls=sorted(state["calls"])), stream)
