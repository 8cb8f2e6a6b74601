"""Memory is cut into nodes. A cut is the address where one starts, with its kind in the low bits.

A node lasts until the next cut. Of two cuts at one address, the greater kind counts.
"""

ROOT = 0  # no allocator that we know owns it: variables, stacks, and other allocators' memory
FREE = 1
SPARE = 2  # a free chunk of malloc's. In a running process, a buffer may have moved from it a moment ago
CHUNK = 3  # in use, from malloc
POOLED = 4  # in use, from pymalloc
BUNDLED = 5  # in use, from a jemalloc
KIND_BITS = 7
