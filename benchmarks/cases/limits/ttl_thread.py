# truth: no-leak
import threading
import time

cache = {}


def reap():
    while True:
        time.sleep(600)
        for k, (t, _) in list(cache.items()):
            if t < time.time():
                del cache[k]


threading.Thread(target=reap, daemon=True).start()


def handle(n):
    cache[n] = (time.time() + 3600, [n])


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
