"""Gives the run a /dev/shm of its own. Its size is then the run's doing alone, and it goes when the run does."""

import ctypes
import os

SHM = "/dev/shm"
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_NOSUID_NODEV, MS_BIND, MS_REC, MS_SLAVE = 6, 0x1000, 0x4000, 0x80000
MOST_ENTRIES = 1000
LIBC = ctypes.CDLL(None)


def make_private():
    # type: () -> bool
    """False where the system does not allow it."""
    setting = os.environ.get("LEAKMATRIX_SHM")
    if setting or not os.path.isdir(SHM):
        return setting == "container"
    names = os.listdir(SHM)
    if len(names) > MOST_ENTRIES or not (LIBC.unshare(CLONE_NEWNS) == 0 or enter_user_namespace()):
        return False
    # From here on, no mount of ours reaches the rest of the machine.
    if mount("none", "/", "", MS_REC | MS_SLAVE):
        return False
    old = os.open(SHM, os.O_RDONLY)
    try:
        if mount("tmpfs", SHM, "tmpfs", MS_NOSUID_NODEV):
            return False
        for name in names:  # the probe may need what is already there, such as a model
            show(os.path.join("/proc/self/fd/%d" % old, name), os.path.join(SHM, name))
        return True
    finally:
        os.close(old)


def enter_user_namespace():
    # type: () -> bool
    """Tried in a child first: some systems let a user enter one, allow nothing in it, and there is no way back."""
    child = os.fork()
    if child == 0:
        os._exit(0 if as_same_user() and not mount("none", "/", "", MS_REC | MS_SLAVE) else 1)
    return os.waitpid(child, 0)[1] == 0 and as_same_user()


def as_same_user():
    # type: () -> bool
    user, group = os.geteuid(), os.getegid()
    settings = [("setgroups", "deny"), ("uid_map", "%d %d 1" % (user, user)), ("gid_map", "%d %d 1" % (group, group))]
    if LIBC.unshare(CLONE_NEWUSER | CLONE_NEWNS):
        return False
    try:
        for name, text in settings:
            with open("/proc/self/" + name, "w") as stream:
                stream.write(text)
    except EnvironmentError:
        return False
    return True


def show(source, target):
    # type: (str, str) -> None
    if os.path.isdir(source):
        os.mkdir(target)
    elif os.path.exists(source):
        open(target, "w").close()
    mount(source, target, "", MS_BIND | MS_REC)


def mount(source, target, kind, flags):
    # type: (str, str, str, int) -> int
    encode = getattr(os, "fsencode", str)
    return int(LIBC.mount(encode(source), encode(target), encode(kind), ctypes.c_ulong(flags), None))
