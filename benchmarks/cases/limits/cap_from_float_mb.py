# truth: no-leak
import time

cache, MAX_MB = {}, 6.0


def handle(n):
    cache[n] = b"%100d" % n
    if len(cache) * 100 / 1e6 > MAX_MB:
        cache.pop(next(iter(cache)))


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
