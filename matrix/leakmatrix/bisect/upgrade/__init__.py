"""Finds which of the changes between two requirements or lock files brought a leak."""
