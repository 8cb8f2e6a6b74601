"""Cells, and the folders that keep them."""
