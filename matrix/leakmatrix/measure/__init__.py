"""Drives one agent and records what it sees."""
