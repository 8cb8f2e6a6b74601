"""Gives this process a copy-on-write view of the whole file system, and a network of its own."""

import fcntl
import os
import re
import socket
import stat
import struct
from contextlib import nullcontext, suppress

from leakmatrix.environment.sandbox.copying import Copier, nearest_entries
from leakmatrix.environment.sandbox.system import call, is_on_disk, is_within, mounts

NEW_MOUNTS, NEW_IPC, NEW_USERS, NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
READ_ONLY, REMOUNT, BIND, RECURSIVE, PRIVATE, RELATIVE_ATIME = 1, 0x20, 0x1000, 0x4000, 0x40000, 1 << 21
LOCKED_FLAGS = os.ST_NOSUID | os.ST_NODEV | os.ST_NOEXEC | os.ST_NOATIME | os.ST_NODIRATIME
DETACH, DROP_CAPABILITY, SET_INTERFACE_FLAGS, INTERFACE_UP = 2, 24, 0x8914, 1
# What root needs for its own files and processes: chown, dac_override, fowner, fsetid, kill, setgid, setuid,
# net_bind_service and ipc_lock.
ROOT_KEEPS = (0, 1, 3, 4, 5, 6, 7, 10, 14)
DEVICES = re.compile(r"null|zero|full|u?random|nvidia.*|dri|kfd|dxg|accel")
LINKS = {"fd": "/proc/self/fd", "ptmx": "pts/ptmx"} | {
    name: f"/proc/self/fd/{number}" for number, name in enumerate(("stdin", "stdout", "stderr"))
}
# Folders of the system and its services. If one is not the user's it gets no overlay, since each takes time.
SYSTEM = re.compile(r"/(boot|etc|s?bin|lib\w*|snap|var/lib/[^/]+|run/(?!user|media)[^/]+)")


def enter(layers: str, places: list[str], shared: list[str], network: bool) -> None:
    """Writes go to `layers`, except in the `shared` paths. `places` are where the command is likely to write."""
    is_mapped = _unshare(NEW_MOUNTS | NEW_IPC | (0 if network else NEW_NETWORK))
    call("mount", None, "/", None, RECURSIVE | PRIVATE, None)
    view = _View(layers, places, is_mapped)
    view.show("/")
    if not view.has_overlays:
        raise OSError("no overlay can be mounted")
    view.show_kernel()
    for path in shared:
        view.share(path)
    if not network:
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", INTERFACE_UP))
    os.chdir(view.root)
    call("pivot_root", ".", ".")
    call("umount2", ".", DETACH)
    for capability in set(range(64)) - set(ROOT_KEEPS):
        with suppress(OSError):  # past the last that this kernel has
            call("prctl", DROP_CAPABILITY, capability, 0, 0, 0)


def _unshare(kinds: int) -> bool:
    """Whether it took a user namespace, in which only our own user and group have ids."""
    user, group = os.geteuid(), os.getegid()
    with suppress(PermissionError):
        call("unshare", kinds)
        return False
    call("unshare", kinds | NEW_USERS)
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        with open(f"/proc/self/{name}", "w") as stream:
            stream.write(text)
    return True


class _View:
    """The new root, built mount by mount."""

    def __init__(self, layers: str, places: list[str], is_mapped: bool) -> None:
        self._layers, self._places, self._is_mapped = layers, places, is_mapped
        self._mounts = mounts()
        self._copier = Copier()
        self._count = 0
        self.has_overlays = False
        if not is_on_disk(layers):
            call("mount", "tmpfs", layers, "tmpfs", 0, "mode=700")
        self.root = f"{layers}/root"
        os.mkdir(self.root)
        call("mount", self.root, self.root, None, BIND, None)

    def show(self, path: str) -> None:
        """Its place in the new root is there already."""
        if path in ("/dev", "/proc", "/sys"):
            return
        below = [point for point in self._mounts if point != path and is_within(point, path)]
        if not os.path.isdir(path) or (not below and self._is_unwritable(path)):
            self._bind_read_only(path)
        elif not (self._is_mapped and below) and self._overlay(path, self._layers):
            for point in below:
                if not any(point != other and is_within(point, other) for other in below):
                    with suppress(FileNotFoundError, PermissionError):
                        self.show(point)
        elif below:
            self._show_entries(path)
        else:  # a file system that overlays do not take, such as FAT
            self._bind_read_only(path)

    def _is_unwritable(self, folder: str) -> bool:
        if os.statvfs(folder).f_flag & os.ST_RDONLY:
            return True
        is_likely = any(is_within(place, folder) for place in self._places)
        return bool(SYSTEM.fullmatch(folder)) and not (is_likely or os.access(folder, os.W_OK))

    def _show_entries(self, folder: str) -> None:
        """In a user namespace, a folder with a mount below it can have no overlay. Each of its entries can."""
        try:
            names = os.listdir(folder)
        except PermissionError:
            names = list(
                {os.path.relpath(each, folder).split("/")[0] for each in self._places if _is_below(each, folder)}
            )
        for name in names:
            path = os.path.join(folder, name)
            target = self.root + path
            try:
                mode = os.lstat(path).st_mode
            except OSError:  # gone, or a mount that is closed to us
                continue
            if stat.S_ISLNK(mode):
                os.symlink(os.readlink(path), target)
            elif stat.S_ISDIR(mode):
                os.mkdir(target)
                if os.access(path, os.X_OK):
                    self.show(path)
            elif stat.S_ISREG(mode) and not (os.access(path, os.W_OK) and self._copier.copy(path, target)):
                os.mknod(target)
                self.show(path)

    def _overlay(self, path: str, layers: str) -> bool:
        self._count += 1
        upper, work = f"{layers}/{self._count}", f"{layers}/{self._count}.work"
        os.mkdir(upper)
        os.mkdir(work)
        os.symlink(path, f"{upper}.lower")
        os.chmod(upper, os.stat(path).st_mode & 0o7777 | 0o700)
        if self._is_mapped:
            self._adopt(path, upper)
        # By descriptor, since the options have no quoting. `volatile` saves a sync of the whole disk at the end.
        folders = [os.open(each, os.O_PATH) for each in (path, upper, work)]
        options = "lowerdir=/proc/self/fd/{},upperdir=/proc/self/fd/{},workdir=/proc/self/fd/{},volatile,".format(
            *folders
        )
        try:
            call("mount", "overlay", self.root + path, "overlay", 0, options + self._attributes)
        except OSError:
            return False
        finally:
            for folder in folders:
                os.close(folder)
        self.has_overlays = True
        return True

    @property
    def _attributes(self) -> str:
        return "userxattr" if self._is_mapped else "redirect_dir=on,index=off"

    def _adopt(self, lower: str, upper: str) -> None:
        """An overlay cannot copy up what has an owner or group with no id here. So that is done beforehand.

        Most such folders are on the way to one of the places. The others are in a project that a group shares.
        """
        for place in self._places:
            if is_within(place, lower):
                os.makedirs(upper + place.removeprefix(lower), exist_ok=True)
            if (is_within(place, lower) or is_within(lower, place)) and place in self._places[:2]:
                for entry in nearest_entries(max(place, lower, key=len), _is_writable_and_foreign):
                    if _is_writable_and_foreign(entry):
                        target = upper + entry.path.removeprefix(lower)
                        if entry.is_dir(follow_symlinks=False):
                            os.makedirs(target, exist_ok=True)
                        elif not os.path.exists(target):
                            self._copier.copy(entry.path, target)

    def _bind_read_only(self, path: str) -> None:
        call("mount", path, self.root + path, None, BIND | RECURSIVE, None)
        for point in {path, *(point for point in self._mounts if is_within(point, path))}:
            with suppress(FileNotFoundError, PermissionError) if point != path else nullcontext():
                flags = os.statvfs(self.root + point).f_flag
                kept = flags & LOCKED_FLAGS | (RELATIVE_ATIME if flags & os.ST_RELATIME else 0)
                call("mount", None, self.root + point, None, BIND | REMOUNT | READ_ONLY | kept, None)

    def show_kernel(self) -> None:
        """Only the devices that computing needs: a pass must not write to a disk or a serial port."""
        call("mount", "/proc", f"{self.root}/proc", None, BIND | RECURSIVE, None)
        for path in filter(os.path.exists, ("/sys", "/proc/sys", "/proc/sysrq-trigger")):
            self._bind_read_only(path)
        call("mount", "tmpfs", f"{self.root}/dev", "tmpfs", 0, "mode=755,size=1m")
        for name in filter(DEVICES.fullmatch, os.listdir("/dev")):
            self.share(f"/dev/{name}")
        for name, target in LINKS.items():
            os.symlink(target, f"{self.root}/dev/{name}")
        for name in ("pts", "shm"):
            os.mkdir(f"{self.root}/dev/{name}")
        call("mount", "devpts", f"{self.root}/dev/pts", "devpts", 0, "newinstance,ptmxmode=666")
        # Files in /dev/shm are memory, so its layer is in RAM, and its size is the run's doing alone.
        memory = f"{self._layers}/shm"
        os.mkdir(memory)
        call("mount", "tmpfs", memory, "tmpfs", 0, "mode=700")
        if not (os.path.isdir("/dev/shm") and self._overlay("/dev/shm", memory)):
            call("mount", "tmpfs", f"{self.root}/dev/shm", "tmpfs", 0, None)

    def share(self, path: str) -> None:
        target = self.root + path
        if os.path.isdir(path):
            os.makedirs(target, exist_ok=True)
        elif not os.path.exists(target):
            os.mknod(target)
        call("mount", path, target, None, BIND | RECURSIVE, None)


def _is_below(path: str, folder: str) -> bool:
    return path != folder and is_within(path, folder)


def _is_writable_and_foreign(entry: os.DirEntry[str]) -> bool:
    try:
        status = entry.stat(follow_symlinks=False)
    except OSError:
        return False
    return (status.st_uid, status.st_gid) != (os.geteuid(), os.getegid()) and os.access(entry.path, os.W_OK)
