"""An RQ worker and its Redis, or with "client", what feeds them. With "fault", each job leaves 2 KB in DONE."""
import os
import subprocess
import sys
import time

from redis import ConnectionError, Redis
from rq import Queue, SimpleWorker

DONE = []


def resize(keep):
    if keep:
        DONE.append(os.urandom(2000))


if __name__ == "__main__":
    port = os.environ["PORT"]
    queue = Queue(connection=Redis("127.0.0.1", int(port)))
    if "client" in sys.argv:
        while True:
            queue.enqueue("rq_jobs.resize", "fault" in sys.argv, result_ttl=0) if len(queue) < 10 else time.sleep(0.01)
    subprocess.Popen(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""])
    while True:
        try:
            queue.connection.ping()
            break
        except ConnectionError:
            time.sleep(0.1)
    SimpleWorker([queue], connection=queue.connection).work(logging_level="WARNING")
