# truth: no-leak
import time


class C:
    def __init__(self):
        self.d, self.used = {}, 0

    def put(self, k, v):
        self.d[k] = v
        self.used += len(v)
        while self.used > 6_000_000:
            self.used -= len(self.d.pop(next(iter(self.d))))


c = C()


def handle(n):
    c.put(n, b"%100d" % n)


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
