"""Values into matplotlib figures."""
