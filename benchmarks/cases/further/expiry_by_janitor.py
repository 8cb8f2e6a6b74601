# truth: bounded  rate: 0
"""A thread that sleeps for 20 s clears the entries."""

import threading
import time

entries = []


def clear():
    while True:
        time.sleep(20)
        del entries[:]


def setup(ctx):
    threading.Thread(target=clear, daemon=True).start()


def step(state):
    entries.append(bytes(100))
