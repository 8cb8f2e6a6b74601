"""Places to run a probe in: built from pins, or already there."""
