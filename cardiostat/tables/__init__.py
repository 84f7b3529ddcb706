"""A table into each format."""
