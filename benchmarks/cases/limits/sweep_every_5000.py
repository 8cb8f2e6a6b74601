# truth: no-leak
import time

cache = {}


def shrink(d, limit):
    if len(d) > limit:
        for k in list(d)[: len(d) - limit]:
            del d[k]


def handle(n):
    cache[n] = [n]
    if n % 5000 == 0:
        shrink(cache, 50000)


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
