"""A model as a web form."""
