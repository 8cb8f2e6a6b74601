"""Runs a command so that it reads the user's files and changes none of them."""
