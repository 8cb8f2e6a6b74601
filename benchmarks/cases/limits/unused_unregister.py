# truth: leak
import time


class Bus:
    def __init__(self):
        self.subs = []

    def on(self, f):
        self.subs.append(f)

    def off(self, f):
        if len(self.subs) > 0:
            self.subs.remove(f)


bus = Bus()


def handle(n):
    bus.on(lambda: n)


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
