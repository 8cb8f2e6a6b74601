"""Finds the releases where a leak came and went, measuring as few as it can."""
