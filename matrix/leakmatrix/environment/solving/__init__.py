"""From a recipe to a lock, and from a lock to installed files."""
