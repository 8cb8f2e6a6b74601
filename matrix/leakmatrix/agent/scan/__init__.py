"""Finds heap blocks that nothing points to, by reading a stopped process from outside."""
