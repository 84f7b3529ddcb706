"""Statistics on arrays. Nothing here knows about columns, labels or printing."""
