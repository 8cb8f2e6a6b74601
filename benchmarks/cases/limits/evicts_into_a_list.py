# truth: leak
import time

cache, evicted = {}, []


def handle(n):
    cache[n] = [n]
    if len(cache) > 50000:
        evicted.append(cache.pop(next(iter(cache))))


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
