"""One renderer for each output: the site, the terminal, Markdown, JSON, CSV and JUnit."""
