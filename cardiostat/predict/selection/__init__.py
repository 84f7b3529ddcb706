"""Choosing features, and finding out honestly what the choice is worth."""
