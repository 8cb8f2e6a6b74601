"""The only code that runs inside the environment under test: standard library only, Python 2.7 to current."""
