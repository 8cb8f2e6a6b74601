"""Accuracy and speed, measured through the public command line. docs/benchmark.md has the results."""
