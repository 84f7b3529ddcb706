"""R's formula language: parsed here, never run as Python."""
