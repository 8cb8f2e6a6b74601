# truth: no-leak
import collections
import time


class LRU:
    def __init__(self, size):
        self.size, self.data = size, collections.OrderedDict()

    def put(self, k, v):
        self.data[k] = v
        self.data.move_to_end(k)
        self._trim()

    def _trim(self):
        while len(self.data) > self.size:
            self.data.popitem(last=False)


lru = LRU(100000)


def handle(n):
    lru.put(("u", n), [n])


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
