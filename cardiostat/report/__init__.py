"""Results put together as a document."""
