"""Finds what brought a leak, measuring as little as it can.

`search` halves any ordered axis, and `measurer` says what counts as an answer on it. `releases` searches one package's
releases. `upgrade` searches the changes between two pin files, and then the culprit's releases.
"""
