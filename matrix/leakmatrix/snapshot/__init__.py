"""Reads another process from outside, and never writes to it: its heaps, its Python objects, and what changed."""
