"""A joined thread frees its thread-local memory a moment later. A drain or a collection must not get the credit."""

import time

from .inside.gauges import threads

# Time enough to be scheduled on a busy machine. It halves while new threads stay, so a leak of them costs little.
PATIENCE_SECONDS = 0.05
POLL_SECONDS = 0.0002


class EndingThreads(object):
    def __init__(self):
        # type: () -> None
        self.count = threads()
        self.patience = PATIENCE_SECONDS

    def wait(self):
        # type: () -> None
        """Until there are no more threads than after the last wait."""
        deadline, waited = time.time() + self.patience, False
        while threads() > self.count and time.time() < deadline:
            time.sleep(POLL_SECONDS)
            waited = True
        count = threads()
        if count > self.count:
            self.patience /= 2
        elif waited:
            self.patience = PATIENCE_SECONDS
        self.count = count
