"""Reading delimited text, and the bundled examples."""
