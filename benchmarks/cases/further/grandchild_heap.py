# truth: leak  rate: 208
"""A spawned child's own child loses 200 B per request."""

import subprocess
import sys

GRANDCHILD = """
import ctypes, os
while os.read(0, 1):
    ctypes.CDLL(None).malloc(200)
    os.write(1, b".")
"""
CHILD = "import subprocess, sys; subprocess.call([sys.executable, '-c', %r])" % GRANDCHILD


def setup(ctx):
    return subprocess.Popen([sys.executable, "-c", CHILD], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)


def step(child):
    child.stdin.write(b".")
    child.stdout.read(1)
