# truth: leak
import random
import time

sessions = {}


def handle(n):
    sessions[random.randrange(10**12)] = [n]


n = 0
while True:
    n += 1
    time.sleep(0.002)  # the rest of a request
    handle(n)
