import json
import signal
import subprocess
import sys
import time

import psutil

NOOP = "def step(state):\n    pass\n"
LEAKY = "import ctypes\nmalloc = ctypes.CDLL(None).malloc\ndef step(state):\n    malloc(2048)\n"
SMALL = "six==1.16.0"  # a pure wheel, so the environment is quick to build


def start(folder, *arguments):
    command = [sys.executable, "-m", "leakmatrix", *map(str, arguments)]
    return subprocess.Popen(
        command,
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # Tests started as a background job would pass on its deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def stored(folder):
    return {cell["probe"]: cell for cell in (json.loads(path.read_text()) for path in folder.glob("cells/*.json"))}


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def running(marker):
    """Processes, in containers too, with this word on their command line."""
    return [each for each in psutil.process_iter(["cmdline"]) if marker in (each.info["cmdline"] or [])]
