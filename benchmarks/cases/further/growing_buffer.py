# truth: leak  rate: 40
"""One buffer, an attribute of an object in the state, gains 40 B at each step."""


class Log:
    def __init__(self):
        self.lines = bytearray()


def setup(ctx):
    return {"log": Log()}


def step(state):
    state["log"].lines += b"x" * 40
