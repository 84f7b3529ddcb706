"""Files, codebooks, cohorts and formulas."""

from cardiostat.data import datasets

__all__ = ["datasets"]
