# truth: no-leak
import time

cache, MAX = {}, 200000


def handle(n):
    if len(cache) >= MAX:
        cache.clear()
    cache[n] = str(n)


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
