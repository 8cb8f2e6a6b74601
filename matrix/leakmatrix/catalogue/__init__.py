"""What can be probed: frameworks, their releases, and probes."""
