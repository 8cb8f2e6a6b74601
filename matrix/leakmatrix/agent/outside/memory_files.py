"""Memory that is in no process's heap: files in /dev/shm or another tmpfs, memfds, and shared anonymous mappings."""

import mmap
import os
import re
import stat

from .family import kibibyte_fields, listing, read

MYPY = False
if MYPY:
    from typing import Iterator

    FileId = tuple[int, int]  # device and inode

SHM = "/dev/shm"
BLOCK_BYTES = 512
INODE_BYTES = 1024  # what the kernel reckons for an empty file in a tmpfs
SHARED_MAPPING = re.compile(b"(?m)^[0-9a-f-]+ .(.).s \\S+ (\\w+):(\\w+) (\\d+).*\n(?:[^R].*\n)*Rss: +(\\d+)")


class MemoryFiles(object):
    def __init__(self, scratch, owns_shm):
        # type: (str, bool) -> None
        self.owns_shm = owns_shm
        self.shm_device = os.stat(SHM).st_dev if os.path.isdir(SHM) else None
        self.there_before = set(listing(SHM))
        self.devices = set(tmpfs_devices()) - {self.shm_device}
        self.scratch = scratch if os.stat(scratch).st_dev in self.devices else ""

    def used(self, pids):
        # type: (list[int]) -> int
        """/dev/shm counts as a whole. Elsewhere, what is open, mapped or in the run's temporary folder counts."""
        sizes, only_read = {}, set()
        for pid in pids:
            for file, resident, writable in shared_mappings(pid):
                if file[0] in self.devices and writable:
                    sizes[file] = resident
                elif not writable:
                    only_read.add(file)
        for status in self.files(pids):
            file = status.st_dev, status.st_ino
            if status.st_dev in self.devices and file not in only_read:
                sizes[file] = status.st_blocks * BLOCK_BYTES
        return sum(sizes.values()) + (shm_bytes() if self.shm_device else 0)

    def files(self, pids):
        # type: (list[int]) -> Iterator[os.stat_result]
        paths = ["/proc/%d/fd/%s" % (pid, name) for pid in pids for name in listing("/proc/%d/fd" % pid)]
        for folder, _, names in os.walk(self.scratch) if self.scratch else ():
            paths += [os.path.join(folder, name) for name in names]
        for path in paths:
            try:
                status = os.stat(path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                yield status

    def remove_shared_files(self, pids):
        # type: (list[int]) -> None
        """Where /dev/shm is the machine's, a new file that the run has open or mapped is the run's."""
        if self.owns_shm:
            return
        ours = {file for pid in pids for file, _, _ in shared_mappings(pid)}
        ours.update((status.st_dev, status.st_ino) for status in self.files(pids))
        for name in set(listing(SHM)) - self.there_before:
            try:
                status = os.lstat(os.path.join(SHM, name))
                if (status.st_dev, status.st_ino) in ours:
                    os.unlink(os.path.join(SHM, name))
            except OSError:
                continue


def shm_bytes():
    # type: () -> int
    status = os.statvfs(SHM)
    return (status.f_blocks - status.f_bfree) * status.f_frsize + (status.f_files - status.f_ffree) * INODE_BYTES


def shared_mappings(pid):
    # type: (int) -> Iterator[tuple[FileId, int, bool]]
    """Those of files in memory, each with its resident bytes and whether it can be written."""
    if kibibyte_fields(read("/proc/%d/status" % pid)).get(b"RssShmem"):
        for writable, major, minor, inode, resident in SHARED_MAPPING.findall(read("/proc/%d/smaps" % pid)):
            yield (os.makedev(int(major, 16), int(minor, 16)), int(inode)), int(resident) << 10, writable == b"w"


def tmpfs_devices():
    # type: () -> Iterator[int]
    for major, minor in re.findall(b"(?m)^\\d+ \\d+ (\\d+):(\\d+) .* - tmpfs ", read("/proc/self/mountinfo")):
        yield os.makedev(int(major), int(minor))
    # The kernel keeps memfds and shared anonymous mappings in a tmpfs that is not mounted anywhere.
    page = mmap.mmap(-1, mmap.PAGESIZE)
    for major, minor in re.findall(b" (\\w+):(\\w+) \\d+ +/dev/zero", read("/proc/self/maps")):
        yield os.makedev(int(major, 16), int(minor, 16))
    page.close()
