"""The folders that runs share, and their disk budget."""
