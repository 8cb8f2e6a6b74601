"""Reads requirements files, pylock.toml, uv.lock and poetry.lock."""
