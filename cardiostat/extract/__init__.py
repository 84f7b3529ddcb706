"""Sources that are no table yet, turned into a cohort's columns."""
