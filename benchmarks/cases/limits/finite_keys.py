# truth: no-leak
import time

cache = {}


def handle(n):
    cache.setdefault(n % 100000, [n])


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
