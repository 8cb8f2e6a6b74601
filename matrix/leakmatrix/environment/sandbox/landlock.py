"""Where namespaces are denied: the command works in a copy of its folder, and may write nowhere else."""

import os
import struct
from contextlib import suppress

from leakmatrix.agent.outside import seccomp
from leakmatrix.environment.sandbox.copying import Copier, nearest_entries
from leakmatrix.environment.sandbox.system import call, is_within

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH, NO_NEW_PRIVILEGES = 1, 1, 38
WRITE_FILE, MAKE_AND_REMOVE, MOVE, TRUNCATE = 0x2, 0x1FF0, 0x2000, 0x4000
DEVICES = ("null", "zero", "full", "random", "urandom", "ptmx", "pts", "nvidia", "dri", "kfd", "dxg", "accel")


def enter(writable: list[str]) -> None:
    version = call("syscall", CREATE_RULESET, None, 0, ASK_VERSION)
    if not seccomp.can_listen():  # Landlock alone leaves sockets, signals and files' modes open
        raise OSError("seccomp cannot pass calls on")
    to_files = WRITE_FILE | TRUNCATE * (version >= 3)
    writes = to_files | MAKE_AND_REMOVE | MOVE * (version >= 2)
    rules = call("syscall", CREATE_RULESET, struct.pack("Q", writes), 8, 0)
    devices = [f"/dev/{name}" for name in os.listdir("/dev") if name.startswith(DEVICES)]
    # Programs name their threads by writing to /proc.
    allowed = dict.fromkeys([*devices, *["/proc"] * (os.geteuid() != 0)], to_files) | dict.fromkeys(writable, writes)
    for path, access in allowed.items():
        with suppress(FileNotFoundError):
            handle = os.open(path, os.O_PATH)
            call("syscall", ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", access, handle), 0)
            os.close(handle)
    call("prctl", NO_NEW_PRIVILEGES, 1, 0, 0, 0)
    call("syscall", RESTRICT_SELF, rules, 0)
    os.close(rules)


def mirror(folders: list[str], root: str) -> None:
    """Makes `root` look like /. The nearest files of `folders` are copies, and all else is a link to the real thing."""
    copier = Copier()
    real = {"/": True} | {parent: True for folder in folders for parent in _parents(folder)}
    for folder in folders:
        for entry in nearest_entries(folder, lambda entry: not _is_bulky(entry)):
            real[os.path.dirname(entry.path)] = True
            if entry.is_dir(follow_symlinks=False) and not _is_bulky(entry) and _is_empty(entry.path):
                real[entry.path] = True
    for folder in real:
        os.makedirs(root + folder, exist_ok=True)
    for folder in real:
        is_copied = any(is_within(folder, each) for each in folders)
        with suppress(PermissionError):
            for path in (os.path.join(folder, name) for name in os.listdir(folder)):
                if path not in real and not (is_copied and copier.copy(path, root + path)):
                    os.symlink(os.readlink(path) if os.path.islink(path) else path, root + path)


def _parents(path: str) -> list[str]:
    return [path, *_parents(os.path.dirname(path))] if path != "/" else []


def _is_bulky(entry: os.DirEntry[str]) -> bool:
    """A repository, an environment or a cache."""
    return entry.name.startswith(".") or os.path.exists(os.path.join(entry.path, "pyvenv.cfg"))


def _is_empty(folder: str) -> bool:
    with suppress(OSError), os.scandir(folder) as listing:
        return next(listing, None) is None
    return False
