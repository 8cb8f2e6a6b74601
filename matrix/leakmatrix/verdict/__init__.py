"""The rule: a pure function from samples to a verdict."""
