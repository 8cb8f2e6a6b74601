"""Profilers count the bytes that were asked for. A cell's rate counts the blocks that the allocator gave."""

# glibc on 64-bit machines: a size field before each block, which is aligned and has room for a free list's links.
HEADER, ALIGNMENT, SMALLEST = 8, 16, 32


def block_bytes(requested: int, allocator: str) -> int:
    """Other allocators' rounding is left out."""
    if allocator != "glibc":
        return requested
    return max(SMALLEST, -(-(requested + HEADER) // ALIGNMENT) * ALIGNMENT)
