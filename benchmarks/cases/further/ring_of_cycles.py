# truth: bounded  rate: 0
"""A chain of cyclic nodes in which each points to the next, so one dead node that is not collected keeps them all."""


class Node:
    def __init__(self):
        self.itself, self.next, self.payload = self, None, bytearray(1024)


def setup(ctx):
    return [Node()]


def step(last):
    last[0].next = last[0] = Node()
