"""Where an environment runs: in Docker, or directly on this machine."""
