"""Environments as images, and probes in containers."""
