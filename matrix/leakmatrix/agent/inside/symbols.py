"""Finds a function in a 64-bit ELF library, also one that the library does not export."""

import mmap
import struct

SECTION, SYMBOL = struct.Struct("<IIQQQQIIQQ"), struct.Struct("<IBBHQQ")
SYMBOL_TABLES, FUNCTION = (2, 11), 2


def find_function(path, names):
    # type: (bytes, tuple[bytes, ...]) -> int
    """Its offset from where the library is loaded, or 0."""
    try:
        with open(path, "rb") as stream:
            data = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    except (EnvironmentError, ValueError):
        return 0
    try:
        return search(data, names) if data[:6] == b"\x7fELF\x02\x01" else 0
    except (struct.error, IndexError):
        return 0
    finally:
        data.close()


def search(data, names):
    # type: (mmap.mmap, tuple[bytes, ...]) -> int
    (first,), (count,) = struct.unpack("<Q", data[40:48]), struct.unpack("<H", data[60:62])
    sections = [SECTION.unpack_from(data, first + index * SECTION.size) for index in range(count)]
    for _, kind, _, _, start, size, link, _, _, _ in sections:
        if kind not in SYMBOL_TABLES:
            continue
        texts, texts_end = sections[link][4], sections[link][4] + sections[link][5]
        for name in names:
            name_at = data.find(b"\0" + name + b"\0", texts, texts_end)
            at = data.find(struct.pack("<I", name_at + 1 - texts), start, start + size) if name_at >= 0 else -1
            while at >= 0:
                _, info, _, section, offset, _ = SYMBOL.unpack_from(data, at)
                if (at - start) % SYMBOL.size == 0 and info & 15 == FUNCTION and section:
                    return int(offset)
                at = data.find(data[at : at + 4], at + 1, start + size)
    return 0
