# truth: no-leak
import time

cache = {}


def handle(n):
    cache["k%d" % n] = [n]
    if len(cache) > 50000:
        cache.pop(next(iter(cache)))


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
