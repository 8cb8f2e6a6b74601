"""What the supervisor measures: child processes, and files that live in memory."""
