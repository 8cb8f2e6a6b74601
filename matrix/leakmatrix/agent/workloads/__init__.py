"""The kinds of work that can be measured. Each says how to set up, step and drain."""
