# truth: leak
import time

cache = {}


def get(k):
    if k in cache and cache[k][0] < time.time():
        del cache[k]
    return cache.get(k)


def handle(n):
    if get(n) is None:
        cache[n] = (time.time() + 60, [n])


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
