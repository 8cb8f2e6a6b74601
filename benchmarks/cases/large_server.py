"""Answers each byte on its input, and keeps a record of each. It holds a gigabyte, in seven million blocks."""

import gc
import os
import signal


class Row:
    def __init__(self, number):
        self.name, self.tags, self.body = "row-%d" % number, [number + 1000], os.urandom(600)


def census(*_):
    """What a user of guppy3 has to add."""
    import guppy

    str(guppy.hpy().heap())


TABLE = [Row(number) for number in range(1150000)]
SEEN = {}
gc.collect()  # or the next full collection, which takes a second, would be taken for a stall
signal.signal(signal.SIGUSR1, census)
while os.read(0, 1):
    SEEN[len(SEEN)] = Row(0)
    os.write(1, b".")
