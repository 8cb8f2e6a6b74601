"""Confines this process, which then becomes the command. `launching` sends it the job, and hears of a failure."""

import json
import os
import signal
import sys


def main() -> None:
    channel = int(sys.argv[1])
    os.set_inheritable(channel, False)
    job = json.loads(b"".join(iter(lambda: os.read(channel, 1 << 16), b"")))
    try:
        if job["mechanism"] == "namespaces":
            from leakmatrix.environment.sandbox import namespaces

            namespaces.enter(job["layers"], job["places"], job["shared"], job["network"])
        os.makedirs(job["scratch"], 0o700, exist_ok=True)
        if job["mechanism"] == "Landlock":
            from leakmatrix.environment.sandbox import landlock

            landlock.mirror(job["copied"], job["layers"])
            landlock.enter(job["writable"])
        os.chdir(job["cwd"])
    except OSError as error:
        os.write(channel, str(error.strerror or error).encode(errors="replace"))
        os._exit(1)
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(job["command"][0], job["command"], job["variables"])
    except OSError as error:
        sys.exit(f"cannot start {job['command'][0]}: {error.strerror}")
