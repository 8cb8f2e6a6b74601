"""What a set of cells says: leaking ranges, fixes, and where to move. Nothing here draws."""
