"""From what the user asked for to a list of cells."""
