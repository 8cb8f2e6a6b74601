"""Runs a workload under a profiler, for `explain`."""
