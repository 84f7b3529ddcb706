"""What every other layer shares: results, findings, tables and errors."""
