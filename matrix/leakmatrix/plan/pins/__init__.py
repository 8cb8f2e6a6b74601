"""Reads requirements files, and the locks of pip, uv, Poetry and Pipenv."""
