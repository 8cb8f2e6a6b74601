"""Settings of the measured process."""

import fcntl
import resource
import signal
import sys

DESCRIPTOR_LIMIT = 16384


def prepare_process(*private_descriptors):
    # type: (*int) -> None
    for descriptor in private_descriptors:
        fcntl.fcntl(descriptor, fcntl.F_SETFD, fcntl.FD_CLOEXEC)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < DESCRIPTOR_LIMIT <= hard:
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTOR_LIMIT, hard))
    if sys.version_info[0] > 2:
        import faulthandler

        faulthandler.enable(all_threads=False)
        faulthandler.register(signal.SIGQUIT, all_threads=False)
